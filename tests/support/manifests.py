"""Objects that both the stand-in and a real API server accept. `kube` is either."""

RBAC = "rbac.authorization.k8s.io"


def owned_by(*owners):
    return [
        {
            "apiVersion": owner.get("apiVersion", "v1"),
            "kind": owner["kind"],
            "name": owner["metadata"]["name"],
            "uid": owner["metadata"]["uid"],
        }
        for owner in owners
    ]


def deployment(kube, path, pod=None, **metadata):
    labels = {"app": path.partition("/")[2]}
    spec = {"containers": [{"name": "main", "image": "example"}], **(pod or {})}
    template = {"metadata": {"labels": labels}, "spec": spec}
    body = {"spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}}
    return kube.add("Deployment", path, body, **metadata)


def claim(kube, path, **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return kube.add("PersistentVolumeClaim", path, {"spec": spec}, **metadata)


def service(kube, path, app, **metadata):
    spec = {"selector": {"app": app}, "ports": [{"port": 443}]}
    return kube.add("Service", path, {"spec": spec}, **metadata)


def role(kube, name, *groups, verbs=("*",), **metadata):
    rules = [{"apiGroups": [group], "resources": ["*"], "verbs": list(verbs)} for group in groups]
    return kube.add("ClusterRole", name, {"rules": rules}, **metadata)


def binding(kube, name, role_name, account, **metadata):
    namespace, _, account_name = account.partition("/")
    body = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role_name},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": account_name}],
    }
    return kube.add("ClusterRoleBinding", name, body, **metadata)


def webhook(kube, name, target, **metadata):
    """It matches no request, so that it is never called."""
    hook = {
        "name": "check.example.com",
        "clientConfig": {"service": dict(zip(("namespace", "name"), target.split("/")))},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return kube.add("ValidatingWebhookConfiguration", name, {"webhooks": [hook]}, **metadata)


def ingress(kube, path, host=None, **metadata):
    spec = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    status = {"status": {"loadBalancer": {"ingress": [{"hostname": host}]}}} if host else {}
    return kube.add("Ingress", path, {"spec": spec, **status}, **metadata)


def managed_by(state, item):
    """Adds the object to a Terraform state, as the provider's typed resources record it."""
    metadata = item["metadata"]
    recorded = {key: metadata[key] for key in ("name", "namespace", "uid") if key in metadata}
    name = "r" + metadata["uid"].replace("-", "")
    state.add(f"kubernetes_{item['kind'].lower()}_v1.{name}", {"metadata": [recorded]})
