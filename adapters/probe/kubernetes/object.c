#include "adapters/probe/kubernetes/object.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>

/* Terraform's typed resources record neither group nor kind. Each may end in "_v1" or the like. */
static const struct typed {
    const char *stem, *group, *kind;
} typed[] = {
    {"api_service", "apiregistration.k8s.io", "APIService"},
    {"cluster_role", "rbac.authorization.k8s.io", "ClusterRole"},
    {"cluster_role_binding", "rbac.authorization.k8s.io", "ClusterRoleBinding"},
    {"config_map", "", "ConfigMap"},
    {"cron_job", "batch", "CronJob"},
    {"csi_driver", "storage.k8s.io", "CSIDriver"},
    {"daemon_set", "apps", "DaemonSet"},
    {"daemonset", "apps", "DaemonSet"},
    {"default_service_account", "", "ServiceAccount"},
    {"deployment", "apps", "Deployment"},
    {"endpoint_slice", "discovery.k8s.io", "EndpointSlice"},
    {"endpoints", "", "Endpoints"},
    {"horizontal_pod_autoscaler", "autoscaling", "HorizontalPodAutoscaler"},
    {"ingress", "networking.k8s.io", "Ingress"},
    {"ingress_class", "networking.k8s.io", "IngressClass"},
    {"job", "batch", "Job"},
    {"limit_range", "", "LimitRange"},
    {"mutating_webhook_configuration", "admissionregistration.k8s.io",
     "MutatingWebhookConfiguration"},
    {"namespace", "", "Namespace"},
    {"network_policy", "networking.k8s.io", "NetworkPolicy"},
    {"persistent_volume", "", "PersistentVolume"},
    {"persistent_volume_claim", "", "PersistentVolumeClaim"},
    {"pod", "", "Pod"},
    {"pod_disruption_budget", "policy", "PodDisruptionBudget"},
    {"priority_class", "scheduling.k8s.io", "PriorityClass"},
    {"replication_controller", "", "ReplicationController"},
    {"resource_quota", "", "ResourceQuota"},
    {"role", "rbac.authorization.k8s.io", "Role"},
    {"role_binding", "rbac.authorization.k8s.io", "RoleBinding"},
    {"runtime_class", "node.k8s.io", "RuntimeClass"},
    {"secret", "", "Secret"},
    {"service", "", "Service"},
    {"service_account", "", "ServiceAccount"},
    {"stateful_set", "apps", "StatefulSet"},
    {"storage_class", "storage.k8s.io", "StorageClass"},
    {"validating_admission_policy", "admissionregistration.k8s.io", "ValidatingAdmissionPolicy"},
    {"validating_webhook_configuration", "admissionregistration.k8s.io",
     "ValidatingWebhookConfiguration"},
};

static bool find_kind(struct arena *arena, const struct fields *fields, struct typed *found)
{
    const char *type = fields_get(fields, "kind"), *version = fields_get(fields, "api_version");

    if (!type)
        return false;
    if (!text_starts(type, "kubernetes_")) {
        *found = (struct typed){NULL, version ? kube_group_of(arena, version) : NULL, type};
        return version != NULL;
    }
    type += strlen("kubernetes_");
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        const char *rest = text_starts(type, typed[i].stem) ? type + strlen(typed[i].stem) : "?";

        if (!*rest || text_glob("_v?", rest) || text_glob("_v?beta?", rest)) {
            *found = typed[i];
            return true;
        }
    }
    return false;
}

static void settle(struct kube_object *object, enum kube_finding finding, const char *what)
{
    object->finding = finding;
    object->what = what;
}

static void on_object(struct kube_call *call)
{
    struct kube_object *object = call->context;
    const char *name = fields_get(object->fields, "id");

    if (kube_call_not_found(call, object->plural, name)) {
        settle(object, KUBE_MISSING, "NotFound");
    } else if (call->failure) {
        settle(object, call->path ? KUBE_FAILED : KUBE_UNKNOWN, call->failure);
    } else if (!text_is(kube_meta(call->json, "name"), name) || !kube_meta(call->json, "uid")) {
        settle(object, KUBE_FAILED, "the reply does not describe it");
    } else {
        object->uid = kube_meta(call->json, "uid");
        object->created = instant_parse(kube_meta(call->json, "creationTimestamp"));
        settle(object, KUBE_FOUND,
               kube_meta(call->json, "deletionTimestamp") ? "being deleted" : "found");
    }
}

static void on_release(struct kube_call *call)
{
    if (call->failure)
        settle(call->context, call->path ? KUBE_FAILED : KUBE_UNKNOWN, call->failure);
    else if (json_array_size(call->items))
        settle(call->context, KUBE_FOUND, "Helm has a record of it");
    else
        settle(call->context, KUBE_MISSING, "Helm has no record of it");
}

/* Helm keeps each revision of a release in a Secret of the release's namespace. */
static void look_for_release(struct kube_object *object)
{
    struct arena *arena = object->call.client->probes->arena;
    const char *name = fields_get(object->fields, "id");
    const char *namespace = fields_get(object->fields, "namespace");

    if (!namespace || !text_is_word(name, "-.")) {
        settle(object, KUBE_UNKNOWN, "the state records no well-formed name and namespace for it");
        return;
    }
    object->call.path = kube_path(arena, "v1", "secrets", namespace, NULL);
    object->call.query = arena_printf(arena, "labelSelector=owner%%3Dhelm%%2Cname%%3D%s", name);
    object->call.list = true;
    object->call.enough = 1;
    object->call.done = on_release;
    kube_call_submit(&object->call, 0);
}

void kube_object_look(struct kube_object *object, struct kube_client *client,
                      const struct kube_discovery *discovery, const char *kind,
                      const struct fields *fields)
{
    struct arena *arena = client->probes->arena;
    const char *namespace = fields_get(fields, "namespace"), *name = fields_get(fields, "id");
    struct typed type;

    *object = (struct kube_object){
        .call = {.client = client, .metadata_only = true, .done = on_object, .context = object},
        .fields = fields};
    if (text_is(kind, "helm-release")) {
        look_for_release(object);
        return;
    }
    if (!name || !find_kind(arena, fields, &type)) {
        settle(object, KUBE_UNKNOWN, "the state does not show which object it is");
        return;
    }

    const struct kube_resource *resource = kube_resource_find(discovery, type.group, type.kind);
    if (!resource && kube_group_is_broken(discovery, type.group)) {
        settle(object, KUBE_FAILED, "its API group does not answer");
    } else if (!resource && strchr(type.group, '.')) {
        settle(object, KUBE_UNSERVED, "its kind is not served");
    } else if (!resource) {
        /* The oldest groups, which have no dot, handed their objects on to others. */
        settle(object, KUBE_UNKNOWN, "its kind has moved to another API group");
    } else if (resource->namespaced && !namespace) {
        settle(object, KUBE_UNKNOWN, "the state records no namespace for it");
    } else {
        object->plural = resource->plural;
        object->call.path = kube_path(arena, resource->api_version, resource->plural,
                                      resource->namespaced ? namespace : NULL, name);
        kube_call_submit(&object->call, 0);
    }
}

bool kube_object_is_recorded(const struct kube_object *object)
{
    return object->finding == KUBE_FOUND &&
           text_is(object->uid, fields_get(object->fields, "unique"));
}
