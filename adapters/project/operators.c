/* Logic, comparison and arithmetic. */
#include "adapters/project/resolver.h"

#include "base/text.h"

#include <stdint.h>

static struct partial *undecided(struct resolver *resolver, struct site site)
{
    return partial_unknown(resolver, site, "it is computed from what is not known");
}

static struct partial *logic(struct resolver *resolver, struct site site, bool is_and,
                             const struct partial *left, const struct partial *right)
{
    const char *decisive = is_and ? "false" : "true", *neutral = is_and ? "true" : "false";

    if (text_is(left->text, decisive) || text_is(right->text, decisive))
        return partial_bool(resolver, site, !is_and);
    if (text_is(left->text, neutral) && text_is(right->text, neutral))
        return partial_bool(resolver, site, is_and);
    return undecided(resolver, site);
}

static struct partial *equality(struct resolver *resolver, struct site site, bool wanted,
                                const struct partial *left, const struct partial *right)
{
    bool comparable = left->kind == right->kind && partial_is_literal(left);
    /* Values of two types are never equal, but a conditional may have converted one of them. */
    bool null_and_other = (left->kind == PARTIAL_NULL && right->kind <= PARTIAL_MAP) ||
                          (right->kind == PARTIAL_NULL && left->kind <= PARTIAL_MAP);

    if (!comparable && !null_and_other)
        return undecided(resolver, site);

    bool equal = comparable && (!left->text || text_is(left->text, right->text));
    return partial_bool(resolver, site, equal == wanted);
}

static struct partial *arithmetic(struct resolver *resolver, struct site site, const char *symbol,
                                  double left, double right)
{
    bool whole = left == (double)(int64_t)left && right == (double)(int64_t)right;

    switch (*symbol) {
    case '<':
        return partial_bool(resolver, site, symbol[1] ? left <= right : left < right);
    case '>':
        return partial_bool(resolver, site, symbol[1] ? left >= right : left > right);
    case '+':
        return partial_number(resolver, site, left + right);
    case '-':
        return partial_number(resolver, site, left - right);
    case '*':
        return partial_number(resolver, site, left * right);
    case '/':
        return right == 0 ? undecided(resolver, site)
                          : partial_number(resolver, site, left / right);
    default:
        return right == 0 || !whole
                   ? undecided(resolver, site)
                   : partial_number(resolver, site, (double)((int64_t)left % (int64_t)right));
    }
}

struct partial *evaluate_operator(struct resolver *resolver, const struct scope *scope,
                                  const struct expr *expr)
{
    struct site site = {scope->file, expr->line};
    const char *symbol = expr->text;
    struct partial *left = evaluate(resolver, scope, expr->first), *right = left;
    double one, other;

    if (expr->first->next)
        right = evaluate(resolver, scope, expr->first->next);
    else
        left = partial_number(resolver, site, 0);
    if (*symbol == '&' || *symbol == '|')
        return logic(resolver, site, *symbol == '&', left, right);
    if (left->kind == PARTIAL_ERROR || right->kind == PARTIAL_ERROR)
        return left->kind == PARTIAL_ERROR ? left : right;
    if (text_is(symbol, "!"))
        return equality(resolver, site, false, right, partial_bool(resolver, site, true));
    if (*symbol == '=' || *symbol == '!')
        return equality(resolver, site, *symbol == '=', left, right);
    if (partial_as_number(left, &one) && partial_as_number(right, &other))
        return arithmetic(resolver, site, symbol, one, other);
    return undecided(resolver, site);
}
