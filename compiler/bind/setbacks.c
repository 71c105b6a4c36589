#include "compiler/bind/setbacks.h"

#include "base/names.h"

/* A broken view fails anew at each mention. */
enum { MOST_SETBACKS = 100 };

bool setback_is_kept(Compilation *compilation) {
    if (!compilation->setbacks || compilation->error->code == ERROR_TOO_LARGE ||
        compilation->error->code == ERROR_STORE_UNREACHABLE || compilation->setback_count == MOST_SETBACKS)
        return false;
    compilation->setback_count++;
    faults_add(compilation->setbacks, compilation->error);
    return true;
}

static void lose(Compilation *compilation, const AstItem *item, StringList *lost) {
    const char *name = item->alias.text;
    if (!name && item->expr->kind == AST_AGGREGATE) {
        const AstExpr *subject = item->expr->operands.items[0];
        name = subject->kind == AST_STAR ? "count" : subject->name.text;
    }
    if (name)
        LIST_PUSH(compilation->arena, *lost, name);
}

bool setback_loses_item(Compilation *compilation, const AstItem *item, StringList *lost) {
    lose(compilation, item, lost);
    return setback_is_kept(compilation);
}

static bool names_any(const AstExpr *expr, StringList names) {
    LIST_EACH(name, names)
        if (expr->kind == AST_NAME && !expr->qualifier.text && names_match(expr->name.text, name))
            return true;
    LIST_EACH(operand, expr->operands)
        if (names_any(operand, names))
            return true;
    for (size_t i = 0; expr->window && i < expr->window->order.count; i++)
        if (names_any(expr->window->order.items[i].expr, names))
            return true;
    return expr->subject && names_any(expr->subject, names);
}

bool setback_spreads_to(Compilation *compilation, const AstItem *item, StringList *lost) {
    if (!lost->count || compilation->probe || !names_any(item->expr, *lost))
        return false;
    lose(compilation, item, lost);
    return true;
}

bool setback_recurs(Compilation *compilation) {
    const Faults *kept = compilation->setbacks;
    return is_free_of(kept->errors.items[kept->errors.count - 1], compilation->error);
}

/* A probe reports no errors, and makes do with the parts that did bind. */
bool setbacks_are_none_since(Compilation *compilation, size_t count) {
    return compilation->setback_count == count || compilation->probe || setback_recurs(compilation);
}
