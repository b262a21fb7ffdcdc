/* What belongs to Kubernetes, to its distribution or to another tool. These lists only ever spare.
 */
#include "adapters/sweep/kubernetes/cluster.h"

#include "base/text.h"

static const char *const system_namespaces[] = {
    "default", "kube-*", "openshift", "openshift-*", "gke-*", "gmp-*", "aks-*", "amazon-*", NULL};

static const char *const system_groups[] = {"k8s.io",
                                            "*.k8s.io",
                                            "kubernetes.io",
                                            "*.kubernetes.io",
                                            "*.amazonaws.com",
                                            "vpcresources.k8s.aws",
                                            "networking.k8s.aws",
                                            "*.gke.io",
                                            "cloud.google.com",
                                            "*.openshift.io",
                                            "k3s.cattle.io",
                                            "helm.cattle.io",
                                            NULL};

static const char *const system_names[] = {
    "system:*", "eks:*", "kubeadm:*", "gce:*", "cluster-admin", "admin", "edit", "view", NULL};

static const char *const system_labels[] = {
    "kubernetes.io/bootstrapping",     "kubernetes.io/cluster-service",
    "addonmanager.kubernetes.io/mode", "kube-aggregator.kubernetes.io/automanaged",
    "eks.amazonaws.com/component",     "kubernetes.azure.com/managedby"};

/* A label or an annotation. */
static const struct {
    const char *key, *tool;
} manager_marks[] = {
    {"argocd.argoproj.io/tracking-id", "Argo CD"},
    {"argocd.argoproj.io/instance", "Argo CD"},
    {"kustomize.toolkit.fluxcd.io/name", "Flux"},
    {"helm.toolkit.fluxcd.io/name", "Flux"},
    {"configmanagement.gke.io/managed", "Config Sync"},
    {"objectset.rio.cattle.io/hash", "Rancher"},
    {"kapp.k14s.io/app", "kapp"},
    {"olm.owner", "OLM"},
};

static const char *const namespace_defaults[] = {
    "ServiceAccount/*/default", "ConfigMap/*/kube-root-ca.crt",
    "ConfigMap/*/openshift-service-ca.crt", "ConfigMap/*/istio-ca-root-cert", NULL};

static const char *const workloads[] = {"Pod/*",       "Deployment/*", "StatefulSet/*",
                                        "DaemonSet/*", "ReplicaSet/*", "ReplicationController/*",
                                        "Job/*",       "CronJob/*",    "Rollout.argoproj.io/*",
                                        NULL};

static const char *const builtin_finalizers[] = {
    "kubernetes", "orphan", "foregroundDeletion", "kubernetes.io/*", "*.kubernetes.io/*", NULL};

static const char *const balancer_finalizers[] = {"ingress.k8s.aws/*",
                                                  "group.ingress.k8s.aws/*",
                                                  "service.k8s.aws/*",
                                                  "gateway.k8s.aws/*",
                                                  "*ingress.eks.amazonaws.com/*",
                                                  "service.eks.amazonaws.com/*",
                                                  "service.kubernetes.io/load-balancer-cleanup",
                                                  NULL};

static bool matches(const char *const *patterns, const char *text)
{
    for (; text && *patterns; patterns++)
        if (text_glob(*patterns, text))
            return true;
    return false;
}

bool object_is_system(const struct object *object)
{
    for (size_t i = 0; i < COUNT_OF(system_labels); i++)
        if (object_label(object, system_labels[i]))
            return true;
    switch (object->family) {
    case FAMILY_NAMESPACE:
        return matches(system_namespaces, object->name);
    case FAMILY_DEFINITION:
        return matches(system_groups, json_string_value(object_spec(object, "group")));
    case FAMILY_API_SERVICE:
        return !json_is_object(object_spec(object, "service"));
    case FAMILY_ROLE:
    case FAMILY_BINDING:
        return !object->namespace && matches(system_names, object->name);
    default:
        return false;
    }
}

bool object_is_namespace_default(const struct object *object)
{
    return matches(namespace_defaults, object->label) ||
           (text_starts(object->label, "Secret/") &&
            text_is(object_annotation(object, "kubernetes.io/service-account.name"), "default") &&
            text_starts(object->name, "default-token-"));
}

bool object_is_workload(const struct object *object)
{
    return matches(workloads, object->label);
}

const char *object_manager(const struct object *object)
{
    const json_t *entry;
    size_t at;

    for (size_t i = 0; i < COUNT_OF(manager_marks); i++)
        if (object_label(object, manager_marks[i].key) ||
            object_annotation(object, manager_marks[i].key))
            return manager_marks[i].tool;
    /* Argo CD 2 marks what it tracks only with a label that charts set too. */
    json_array_foreach (json_object_get(json_object_get(object->json, "metadata"), "managedFields"),
                        at, entry)
        if (text_starts(text_or(document_text(entry, "manager"), ""), "argocd-"))
            return "Argo CD";
    return NULL;
}

bool finalizer_is_builtin(const char *finalizer)
{
    return matches(builtin_finalizers, finalizer);
}

bool finalizer_guards_balancer(const char *finalizer)
{
    return matches(balancer_finalizers, finalizer);
}
