/* A sweep's leftovers by owner, and the commands that delete them. */
#include "report/leftovers.h"

#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"

#define MINUTE (60 * SECOND)

static const char *command_with(const struct sweep_report *report, const string_list *flags,
                                int64_t ask_again)
{
    struct buf text = {0};
    int64_t left = ask_again - instant_now();

    buf_puts(&text, report->command);
    EACH (flag, *flags)
        buf_printf(&text, " %s", *flag);
    /* No less than the default, since it is also how long AWS may take. */
    if (ask_again)
        buf_printf(&text, " --wait %lldm",
                   left < 10 * MINUTE ? 10 : (long long)(left / MINUTE + 1));
    buf_puts(&text, " --delete");
    return buf_finish(&text, report->findings->arena).data;
}

const char *sweep_flags_for(const struct sweep_report *report, const struct leftover *leftover)
{
    const string_list *flags = &leftover->decision.flags;

    return flags->count ? text_join(report->findings->arena, flags, " ") : NULL;
}

const char *sweep_command_for(const struct sweep_report *report, const struct leftover *leftover)
{
    const struct sweep_decision *decision = &leftover->decision;

    return decision->suggest ? command_with(report, &decision->flags, decision->ask_again) : NULL;
}

static const char *command_of_owner(const struct sweep_report *report,
                                    const struct owner_summary *owner, bool alone)
{
    struct arena *arena = report->findings->arena;

    string_list flags = {0};
    int64_t ask_again = 0;

    if (!alone)
        LIST_PUSH(arena, flags, arena_printf(arena, "--owner %s", quote_shell(arena, owner->name)));
    EACH (leftover, owner->leftovers) {
        const struct sweep_decision *decision = &(*leftover)->decision;

        if (!decision->suggest)
            continue;

        EACH (flag, decision->flags)
            if (!text_among(&flags, *flag))
                LIST_PUSH(arena, flags, *flag);
        if (decision->ask_again > ask_again)
            ask_again = decision->ask_again;
    }
    return owner->to_delete || owner->suggested ? command_with(report, &flags, ask_again) : NULL;
}

owner_summary_list sweep_owners(const struct sweep_report *report)
{
    struct arena *arena = report->findings->arena;
    owner_summary_list owners = {0};
    struct map by_name = {0};

    EACH (leftover, report->findings->leftovers) {
        struct owner_summary *owner = map_get(&by_name, (*leftover)->heading);

        if (!owner) {
            owner = *map_place(arena, &by_name, (*leftover)->heading) =
                ARENA_NEW(arena, struct owner_summary);
            owner->name = (*leftover)->heading;
            LIST_PUSH(arena, owners, owner);
        }
        LIST_PUSH(arena, owner->leftovers, *leftover);
        owner->to_delete += leftover_goes(*leftover);
        owner->suggested += (*leftover)->decision.suggest;
    }
    EACH (owner, owners)
        (*owner)->command = command_of_owner(report, *owner, owners.count == 1);
    return owners;
}
