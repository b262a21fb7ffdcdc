/* The Hetzner Cloud and DigitalOcean probes. */
#include "adapters/probe/token/token.h"

static const struct token_collection hetzner_collections[] = {
    {"hetzner-server", "/v1/servers/", "server"},
    {"ssh-key", "/v1/ssh_keys/", "ssh_key"},
    {"hetzner-network", "/v1/networks/", "network"},
    {"firewall", "/v1/firewalls/", "firewall"},
    {"volume", "/v1/volumes/", "volume"},
    {"load-balancer", "/v1/load_balancers/", "load_balancer"},
    {0},
};

static const struct token_collection digitalocean_collections[] = {
    {"digitalocean-droplet", "/v2/droplets/", "droplet"},
    {"digitalocean-kubernetes-cluster", "/v2/kubernetes/clusters/", "kubernetes_cluster", "deleted",
     true},
    {"digitalocean-database-cluster", "/v2/databases/", "database", NULL, true},
    {"ssh-key", "/v2/account/keys/", "ssh_key"},
    {"network", "/v2/vpcs/", "vpc", NULL, true},
    {"firewall", "/v2/firewalls/", "firewall", NULL, true},
    {"volume", "/v2/volumes/", "volume", NULL, true},
    {"load-balancer", "/v2/load_balancers/", "load_balancer", NULL, true},
    {"project", "/v2/projects/", "project", NULL, true},
    {0},
};

static void ask_hetzner(struct probe_context *context, const probe_request_list *requests)
{
    static const struct token_cloud cloud = {"hetzner",
                                             "Hetzner Cloud",
                                             "https://api.hetzner.cloud",
                                             {"HCLOUD_TOKEN"},
                                             hetzner_collections};

    token_ask(context, &cloud, requests);
}

static void ask_digitalocean(struct probe_context *context, const probe_request_list *requests)
{
    static const struct token_cloud cloud = {"digitalocean",
                                             "DigitalOcean",
                                             "https://api.digitalocean.com",
                                             {"DIGITALOCEAN_TOKEN", "DIGITALOCEAN_ACCESS_TOKEN"},
                                             digitalocean_collections};

    token_ask(context, &cloud, requests);
}

const struct probe hetzner_probe = {"hetzner", ask_hetzner};
const struct probe digitalocean_probe = {"digitalocean", ask_digitalocean};
