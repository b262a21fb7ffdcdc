/* Terraform's addresses of instances, modules and providers. */
#ifndef STATEFIX_ADAPTERS_FORMAT_TERRAFORM_ADDRESS_H
#define STATEFIX_ADAPTERS_FORMAT_TERRAFORM_ADDRESS_H

#include "model/graph.h"

/* As `terraform state list` prints it. NULL if the key is of a type that keys cannot have. */
const char *terraform_instance_address(struct arena *arena, const char *resource, struct span key);

/* The module instance with this address, and those around it; NULL if it is malformed. */
const struct module *terraform_module(struct arena *arena, struct map *known, const char *address);

/* Sets the package and the brief name ("kubernetes.green") from the address. */
void terraform_name_provider(struct arena *arena, struct provider *provider);

#endif
