/* What lives in what, as a tree for a terminal, DOT or Mermaid. */
#ifndef STATEFIX_REPORT_PICTURE_H
#define STATEFIX_REPORT_PICTURE_H

#include "report/report.h"

typedef LIST(struct shape *) shape_list;

struct shape {
    const char *name;
    const char *kind, *status; /* either may be NULL */
    enum tone tone;
    bool loose; /* its tie to the shape around it is less than "lives in" */
    shape_list inside;
};

struct picture_options {
    bool affected_only, unfolded;
};

/* The root stands for the state. Long runs of like shapes are folded into one. */
struct shape *picture_build(struct arena *arena, const struct plan *plan, const char *name,
                            struct picture_options options);

void picture_to_tree(const struct shape *root, struct terminal terminal, struct buf *out);
void picture_to_dot(const struct shape *root, struct buf *out);
void picture_to_mermaid(const struct shape *root, struct buf *out);

#endif
