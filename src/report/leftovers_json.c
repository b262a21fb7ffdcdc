/* A sweep's report for programs: schemas/sweep.schema.json. */
#include "report/leftovers.h"

static void put(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, document_string(text));
}

static json_t *area_json(const struct area *area)
{
    json_t *object = json_object();

    put(object, "id", area->id);
    put(object, "kind", area->kind);
    put(object, "name", area->label);
    put(object, "account", area->account);
    put(object, "region", area->region);
    put(object, "cluster", area->cluster);
    put(object, "context", area->context);
    put(object, "server", area->server);
    put(object, "verdict", verdict_name(area->verdict));
    put(object, "evidence", area->evidence);
    put(object, "problem", area->problem);
    return object;
}

json_t *sweep_json_leftover(const struct sweep_report *report, const struct leftover *leftover)
{
    json_t *object = json_object(), *needs = json_array();

    EACH (need, leftover->needs)
        json_array_append_new(needs, document_string((*need)->name));
    put(object, "name", leftover->name);
    put(object, "id", leftover->id);
    put(object, "kind", leftover->kind);
    put(object, "area", leftover->area->id);
    put(object, "fate", fate_name(leftover->fate));
    put(object, "action", deed_name(leftover->deed));
    put(object, "reason", leftover->reason);
    put(object, "owner", leftover->owner);
    put(object, "caused_by", leftover->caused_by);
    json_object_set_new(object, "after", needs);
    put(object, "settle_with", leftover->settle_with);
    put(object, "command", sweep_command_for(report, leftover));
    put(object, "result", result_name(leftover->result));
    put(object, "remark", leftover->remark);
    return object;
}

json_t *sweep_json(const struct sweep_report *report)
{
    const struct findings *findings = report->findings;
    struct leftover_totals totals = findings_totals(findings);
    json_t *areas = json_array(), *leftovers = json_array();

    EACH (area, findings->areas)
        json_array_append_new(areas, area_json(*area));
    EACH (leftover, findings->leftovers)
        json_array_append_new(leftovers, sweep_json_leftover(report, *leftover));
    return document_own(
        findings->arena,
        json_pack("{si ss si s{sI sI sI sI sI sI} so so so so so so}", "version",
                  SWEEP_REPORT_VERSION, "command", "sweep", "exit_code", report->exit_code,
                  "summary", "delete", (json_int_t)totals.to_delete, "undecided",
                  (json_int_t)totals.undecided, "keep", (json_int_t)totals.kept, "done",
                  (json_int_t)totals.deleted, "failed", (json_int_t)totals.failed, "unchecked",
                  (json_int_t)totals.unchecked, "states", document_strings(&report->states),
                  "areas", areas, "leftovers", leftovers, "warnings",
                  document_strings(&findings->notices), "snapshot",
                  document_string(report->snapshot), "error", document_string(report->error)));
}
