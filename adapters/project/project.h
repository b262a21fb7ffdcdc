/* A Terraform, OpenTofu or Terragrunt project's files, read to answer model/references.h. */
#ifndef STATEFIX_ADAPTERS_PROJECT_PROJECT_H
#define STATEFIX_ADAPTERS_PROJECT_PROJECT_H

#include "model/references.h"

/*
 * NULL if the directory has no such files. It never fails: what cannot be read shows in the answers
 * that it could affect. A module is read when a question first leads to it. `workspace` is the
 * value of terraform.workspace, or NULL if that is not known. All belongs to the graph's arena.
 */
struct project *project_load(struct graph *graph, const char *directory, const char *workspace);

/*
 * The same files, for another version of the state. Modules are parsed once for both, into the
 * first graph's arena, which must outlive the second's. The two must not be asked from two threads
 * at once.
 */
struct project *project_for_graph(struct project *loaded, struct graph *graph);

#endif
