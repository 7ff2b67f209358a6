#include "cell/splitter.h"

#include <string.h>

#include "base/error.h"

gboolean is_whole_statement(const splitter *self, guint at)
{
    const item *macro = macro_used_at(self, self->tokens, at);
    if (!macro)
        return FALSE;
    g_autofree char *code = macros_expand(self, at, macro_use_end(self->tokens, at, macro));
    g_autoptr(tokens) body = tokens_new(code ? code : macro_body(macro));
    return token_is(body, body->count - 1, ";") ||
           (token_is(body, body->count - 1, "}") && !token_in(body, 0, "typedef " CLASS_KEYS));
}

/* Returns the index after the statement at `at`; `*closed` is FALSE if it lacks its semicolon. */
static guint skip_statement(const splitter *self, guint at, guint depth, gboolean *closed)
{
    const tokens *all = self->tokens;
    if (depth > MAX_NESTING) {
        error_set(self->error, ERROR_USAGE, "%s nests statements over the limit of 1,000 deep",
                  self->cell->label);
        return all->count;
    }
    while (at < all->count) {
        guint head = at + 1 + token_is(all, at + 1, "constexpr");
        guint after = token_is(all, head, "(") ? token_skip(all, head) : head;
        if (token_is(all, at, "{"))
            return token_skip(all, at);
        if (token_is(all, at, "if")) {
            at = skip_statement(self, after, depth + 1, closed);
            guint next = at;
            while (token_in(all, next, "#if #ifdef #ifndef #elif #else #endif"))
                next++;
            if (!token_is(all, next, "else"))
                return at;
            at = next + 1;
        } else if (token_is(all, at, "do")) {
            at = skip_statement(self, at + 1, depth + 1, closed);
            break;
        } else if (token_is(all, at, "try")) {
            for (at = token_skip(all, at + 1); token_is(all, at, "catch");)
                at = token_skip(all, token_skip(all, at + 1));
            return at;
        } else if (token_is(all, at, "#pragma") || token_is(all, at, "NSPY_SETUP")) {
            at++;
        } else if (token_is_name(all, at) && token_is(all, at + 1, ":")) {
            at += 2;
        } else if (is_whole_statement(self, at) && !token_is(all, after, ";")) {
            return after;
        } else if (token_in(all, at, "for while switch NSPY_RANGE") ||
                   (token_is_name(all, at) && after > head &&
                    token_in(all, after, "{ for while if do")) ||
                   (splitter_lookup(self, token_at(all, at)->text) && token_is(all, after, "{") &&
                    splitter_lookup(self, token_at(all, at)->text)->kind == ITEM_MACRO)) {
            at = after;
        } else {
            break;
        }
    }
    guint semicolon = find_semicolon(all, at);
    *closed = semicolon < all->count;
    return MIN(semicolon + 1, all->count);
}

/* Whether a statement starts as only a declaration can. `float(x)` and `void(x)` may be casts. */
static gboolean starts_declaration(const splitter *self, guint at, guint end)
{
    const tokens *all = self->tokens;
    /* A macro makes its type or an attribute, as in `LIST_OF(int) all;`. */
    guint name = token_skip(all, at + 1);
    if (name < end && token_is(all, at + 1, "(") && skip_qualified_name(all, at) > at &&
        (token_in(all, name, BUILTIN_TYPES " static const") ||
         (skip_qualified_name(all, name) == name + 1 && !splitter_is_value(self, name) &&
          token_in(all, name + 1, "= ; ,"))))
        return TRUE;
    if (token_in(all, at, BUILTIN_TYPES) && token_is(all, at + 1, "("))
        return token_in(all, token_skip(all, at + 1), "= ( [");
    return token_in(all, at, BUILTIN_TYPES " " CLASS_KEYS " static const constexpr");
}

guint take_statement(splitter *self, guint start, guint at)
{
    const tokens *all = self->tokens;
    gboolean closed = TRUE;
    /* A label is a statement of its own, as a declaration may follow it. */
    if (token_is_name(all, at) && token_is(all, at + 1, ":") && !self->scopes->len) {
        item *label = splitter_add(self, ITEM_STATEMENT, at, at + 2);
        label->detail = token_at(all, at)->text;
        g_free(label->text);
        label->text = g_strconcat(label->detail, ":;", NULL);
        g_ptr_array_add(self->labels, label);
        return at + 2;
    }
    if (token_in(all, at, "} ) ]"))
        error_set(self->error, ERROR_COMPILE, "%s:%u: this %s closes nothing", self->cell->label,
                  token_at(all, at)->line, token_at(all, at)->text);
    guint end = skip_statement(self, at, 0, &closed);
    gboolean is_shown =
        !closed && !self->options->axes &&
        !token_in(all, at,
                  "if for while do switch return goto throw NSPY_RANGE NSPY_SETUP " BUILTIN_TYPES);
    is_shown |= !closed && !self->options->axes && token_in(all, at, BUILTIN_TYPES) &&
                token_is(all, at + 1, "(");
    /* No statement starts like this: it is a declaration that was not understood. */
    gboolean declares = self->scopes->len ||
                        token_in(all, at, "template __global__ __device__ __constant__ __host__");
    item *added = splitter_add(self,
                               declares   ? ITEM_OTHER
                               : is_shown ? ITEM_EXPRESSION
                                          : ITEM_STATEMENT,
                               start, end);
    if (closed && added->kind == ITEM_STATEMENT && starts_declaration(self, at, end))
        splitter_note(self, added->line,
                      "later cells will not see what this declares, because nspy cannot read this "
                      "form of declaration. Name its type with a typedef, and use that.");
    if (!closed && added->kind == ITEM_STATEMENT) {
        g_autofree char *text = added->text;
        added->text = g_strconcat(text, ";", NULL);
    }
    return end;
}
