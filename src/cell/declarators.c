/* Variables, constants and device variables: one item for each name of a declaration. */
#include "cell/splitter.h"

#include <string.h>

/* From after `(*f)`: past its parameters and what qualifies them, or past its first size. */
static guint skip_pointee(const tokens *all, guint at)
{
    gboolean is_function = token_is(all, at, "(");
    for (at = token_skip(all, at);
         is_function && token_in(all, at, "const volatile & && noexcept");)
        at = token_is(all, at, "noexcept") && token_is(all, at + 1, "(") ? token_skip(all, at + 1)
                                                                         : at + 1;
    return at;
}

static gboolean read_name(const splitter *self, const specifiers *leading, declarator *out)
{
    const tokens *all = self->tokens;
    guint at = out->start, group = 0;
    for (;; at++) {
        at = skip_member_class(all, at);
        if (opens_pointer(all, at))
            group = group ? group : at;
        else if (!token_in(all, at, "* & && const volatile __restrict__ __restrict"))
            break;
        out->is_pointer |= token_is(all, at, "*");
        out->is_reference |= token_in(all, at, "& &&");
        out->is_const_pointer =
            token_is(all, at, "const") || (out->is_const_pointer && !token_is(all, at, "*"));
    }
    /* `f(*p)[0] = 1;` is a call. */
    if (group && leading->type_end && !leading->has_qualifier &&
        !splitter_is_type(self, leading->type_end - 1))
        return FALSE;
    out->is_binding = leading->is_auto && token_is(all, at, "[");
    out->name = at;
    at = out->is_binding ? token_skip(all, at) : skip_qualified_name(all, at);
    if (at == out->name)
        return FALSE;
    out->is_member = !out->is_binding && at > out->name + 1;
    if (group)
        at = skip_pointee(all, token_skip(all, group));
    while (token_is(all, at, "["))
        at = token_skip(all, at);
    out->suffix_end = at;
    return TRUE;
}

static gboolean read_declarator(const splitter *self, const specifiers *leading, guint at,
                                declarator *out)
{
    const tokens *all = self->tokens;
    *out = (declarator){.start = at};
    if (!read_name(self, leading, out))
        return FALSE;
    out->value = out->end = skip_attributes(all, out->suffix_end);
    if (token_is(all, out->value, "=")) {
        out->value++;
        out->initialiser =
            token_is(all, out->value, "{") ? INITIALISER_COPY_LIST : INITIALISER_COPY;
        out->end = find_element_end(all, out->value, all->count);
        return out->end > out->value;
    }
    if (token_in(all, out->value, "( {")) {
        out->initialiser = INITIALISER_DIRECT;
        out->end = token_skip(all, out->value);
    }
    return token_in(all, out->end, ", ;") ||
           (out->end == all->count && (leading->is_builtin || out->initialiser));
}

gboolean read_declarators(const splitter *self, const specifiers *leading, GArray *list)
{
    declarator one = {.end = leading->end - 1};
    do {
        if (!read_declarator(self, leading, one.end + 1, &one))
            return FALSE;
        g_array_append_val(list, one);
    } while (token_is(self->tokens, one.end, ","));
    return TRUE;
}

const char *member_name(const tokens *all, guint at)
{
    const char *owner = "", *member = "";
    for (guint end = skip_qualified_name(all, at); at < end; at++)
        if (token_is(all, at, "<")) {
            at = MAX(token_skip_angles(all, at), at + 1) - 1;
        } else if (token_is_name(all, at)) {
            owner = member;
            member = token_at(all, at)->text;
        }
    g_autofree char *name = g_strconcat(owner, "::", member, NULL);
    return intern(name);
}

static gboolean has_plain_type(const splitter *self, const specifiers *leading)
{
    const item *known =
        leading->type_end
            ? splitter_lookup(self, token_at(self->tokens, leading->type_end - 1)->text)
            : NULL;
    if (leading->is_builtin)
        return TRUE;
    if (!leading->type_end || token_is(self->tokens, leading->type_end - 1, "string") ||
        (known && strchr(known->text, '{') && known->fields->len))
        return FALSE;
    return splitter_is_type(self, leading->type_end - 1) && !(known && strchr(known->text, '<'));
}

static gboolean is_plain_lambda(const tokens *all, const declarator *one)
{
    return token_is(all, one->value, "[") && token_is(all, one->value + 1, "]") &&
           token_in(all, one->value + 2, "( {") && token_is(all, one->end - 1, "}");
}

/* The address of a device function is different in each cell's module. */
static gboolean points_into_module(const splitter *self, const declarator *one)
{
    for (guint i = one->value; i < one->end; i++) {
        const item *known = splitter_lookup(self, token_at(self->tokens, i)->text);
        if (known && item_is_function(known) && !known->is_constexpr)
            return TRUE;
    }
    return FALSE;
}

static item_kind classify(const splitter *self, const specifiers *leading, const declarator *one)
{
    gboolean is_const = one->is_pointer ? one->is_const_pointer : leading->is_const;
    if (leading->is_extern && !one->initialiser)
        return ITEM_FORWARD;
    if (leading->is_constexpr || leading->is_template || leading->is_unkept || one->is_member)
        return ITEM_CONSTANT;
    if (leading->on_device)
        return is_const || points_into_module(self, one) ? ITEM_CONSTANT : ITEM_DEVICE_VARIABLE;
    if (leading->is_auto && !self->options->axes && is_plain_lambda(self->tokens, one))
        return ITEM_CONSTANT;
    gboolean is_constant = is_const && one->initialiser && !one->is_reference && !one->is_binding &&
                           has_plain_type(self, leading) &&
                           !is_run_time(self, one->name + 1, one->end);
    return is_constant ? ITEM_CONSTANT : ITEM_VARIABLE;
}

/* With `type_only`, without what a typedef may not have. */
static char *specifier_text(const splitter *self, const specifiers *leading, gboolean type_only)
{
    const tokens *all = self->tokens;
    GString *text = g_string_new(NULL);
    for (guint i = leading->start; i < leading->end; i++) {
        if (type_only && skip_attributes(all, i) > i) {
            i = skip_attributes(all, i) - 1;
        } else if (leading->class_body && i == leading->class_key) {
            const item *type = self->cell->items->pdata[self->cell->items->len - 1];
            for (guint back = type->index; type->kind != ITEM_TYPE && back;)
                type = self->cell->items->pdata[--back];
            guint last = leading->class_name || !type->names->len ? 0 : type->names->len - 1;
            g_string_append_printf(text, "%s ",
                                   type->names->len ? (char *)type->names->pdata[last] : "");
            i = leading->class_end - 1;
        } else if (!type_only || !token_in(all, i,
                                           "static register inline extern constinit __device__ "
                                           "__constant__ __managed__")) {
            g_autofree char *word = tokens_text(all, i, i + 1);
            g_string_append(text, word);
            if (i + 1 == leading->end || token_at(all, i)->end < token_at(all, i + 1)->start)
                g_string_append_c(text, ' ');
        }
    }
    return g_string_free(text, FALSE);
}

static char *alignment_text(const tokens *all, const specifiers *leading, const declarator *one)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const guint ranges[][2] = {
        {leading->start, leading->class_body ? leading->class_key : leading->end},
        {one->suffix_end, one->value}};
    for (size_t r = 0; r < G_N_ELEMENTS(ranges); r++)
        for (guint i = ranges[r][0]; i < ranges[r][1]; i = MAX(skip_attributes(all, i), i + 1)) {
            g_autofree char *attributes = tokens_text(all, i, skip_attributes(all, i));
            if (strstr(attributes, "align"))
                g_string_append_printf(text, "%s ", attributes);
        }
    return text->len ? g_strdup(text->str) : NULL;
}

/* Whether a class or an alias has a reference or an initializer_list outside its functions. */
static gboolean has_reference_member(const item *type)
{
    g_autoptr(tokens) all = tokens_new(type->text);
    for (guint i = 0; i < all->count;
         i = token_is(all, i, "(") || (token_is(all, i, "{") && token_in(all, i - 1, ") const"))
                 ? token_skip(all, i)
                 : i + 1)
        if (token_is(all, i, "initializer_list") ||
            (token_in(all, i, "& &&") &&
             (token_in(all, i + 2, "; , = {") || token_in(all, i + 1, "; , >"))))
            return TRUE;
    return FALSE;
}

/* Only a value in braces can extend the life of a temporary, and only for a reference or a list.
 * A host's SIMD vector needs the same true declaration, as g++ refuses its braces after `new`. */
static gboolean may_hold_temporaries(const splitter *self, const declared_variable *variable)
{
    enum { MOST = 200 };
    if (!strchr(variable->value, '{') || strchr(variable->before, '*') || variable->has_lambda)
        return FALSE;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const char *braces = strchr(variable->value, '{');
    g_autofree char *head = g_strndup(variable->value, (size_t)(braces - variable->value));
    g_autofree char *type =
        g_strconcat(variable->specifiers, variable->form == FORM_DEDUCED ? head : "", NULL);
    text_free_names(type, names);
    gboolean holds = strstr(type, "initializer_list") || strchr(type, '&') ||
                     g_regex_match_simple("\\b__m\\d", type, G_REGEX_RAW, 0);
    for (guint i = 0; !holds && i < names->len && i < MOST; i++) {
        const item *known = splitter_lookup(self, names->pdata[i]);
        if (!known || known->kind != ITEM_TYPE)
            continue;
        holds = has_reference_member(known) || strstr(known->text, "vector_size");
        for (guint u = 0; u < known->uses->len; u++)
            list_add_once(names, known->uses->pdata[u]);
    }
    return holds;
}

/* A reference may also be written with an alias, or as `decltype((x))`. */
static gboolean is_alias(const splitter *self, const specifiers *leading, const declarator *one)
{
    const tokens *all = self->tokens;
    const item *known = leading->type_end
                            ? splitter_lookup(self, token_at(all, leading->type_end - 1)->text)
                            : NULL;
    guint open = token_at(all, leading->end - 1)->pair;
    if (one->is_reference || one->is_pointer)
        return one->is_reference;
    if (known && known->kind == ITEM_TYPE && !strchr(known->text, '{'))
        return g_regex_match_simple("&\\s*\\w*\\s*;$", known->text, G_REGEX_RAW, 0);
    if (!token_is(all, leading->end - 1, ")") || !token_is(all, open - 1, "decltype"))
        return FALSE;
    guint first = leading->is_auto ? one->value : open + 1;
    guint end = leading->is_auto ? one->end : leading->end - 1;
    known = splitter_lookup(self, token_at(all, first)->text);
    if (end == first + 1)
        return known && known->variable.is_alias;
    return (token_is(all, first, "(") && end == first + 3) ||
           (token_is(all, first, "*") && end == first + 2) ||
           (token_is(all, first + 1, "[") && token_skip(all, first + 1) == end);
}

static gboolean is_decltype_auto(const tokens *all, const specifiers *leading)
{
    return leading->is_auto && token_is(all, leading->end - 1, ")");
}

static gboolean is_one_name(const tokens *all, const declarator *one)
{
    return one->initialiser == INITIALISER_COPY && skip_qualified_name(all, one->value) == one->end;
}

variable_form choose_form(const splitter *self, const specifiers *leading, const declarator *one)
{
    const tokens *all = self->tokens;
    const char *type = leading->type_end ? token_at(all, leading->type_end - 1)->text : "";
    const item *known = splitter_lookup(self, type);
    gboolean lacks_arguments =
        known ? known->is_template
              : word_in(type, "vector array pair tuple optional complex list deque set map "
                              "function lock_guard unique_lock scoped_lock atomic span");
    /* `auto sizes = {1, 2}` and `decltype(auto) x = f()` have no equal in a new-expression. */
    if (is_alias(self, leading, one) ||
        (leading->is_auto && one->initialiser == INITIALISER_COPY_LIST) ||
        (is_decltype_auto(all, leading) && !is_one_name(all, one)))
        return FORM_REFERENCE;
    if (leading->is_auto || (lacks_arguments && one->initialiser))
        return FORM_DEDUCED;
    if (!token_is(all, one->name + 1, "["))
        return FORM_SPELLED;
    if (token_is(all, one->name + 2, "]"))
        return FORM_UNSIZED;
    return is_run_time(self, one->name + 1, one->suffix_end) ? FORM_RUN_SIZED : FORM_SPELLED;
}

static gboolean reads_name(const tokens *all, const declarator *one)
{
    for (guint i = one->value; i < one->end; i++) {
        if (token_in(all, i, "sizeof decltype"))
            i = token_is(all, i + 1, "(") ? token_skip(all, i + 1) - 1 : i + 2;
        else if (token_at(all, i)->text == token_at(all, one->name)->text &&
                 !token_in(all, i - 1, ". -> :: &"))
            return TRUE;
    }
    return FALSE;
}

static void describe_variable(splitter *self, item *added, const specifiers *leading,
                              const declarator *one)
{
    const tokens *all = self->tokens;
    declared_variable *variable = &added->variable;
    variable->form = choose_form(self, leading, one);
    variable->initialiser = one->initialiser;
    /* `decltype(auto) y = x` copies x, though the code will see x through a reference. */
    variable->specifiers = is_decltype_auto(all, leading) && variable->form == FORM_DEDUCED
                               ? g_strdup("auto ")
                               : specifier_text(self, leading, TRUE);
    variable->before = tokens_text(all, one->start, one->name);
    variable->after =
        tokens_text(all, one->is_binding ? one->suffix_end : one->name + 1, one->suffix_end);
    variable->value = tokens_text(all, one->value, one->end);
    variable->value_line = (int)token_at(all, one->initialiser ? one->value : one->name)->line;
    variable->reads_old = reads_name(all, one);
    for (guint i = one->value; i < one->end; i++)
        variable->has_lambda |= token_skip_lambda(all, i) > 0;
    text_free_names(variable->specifiers, variable->type_uses);
    if (strstr(variable->before, "::"))
        text_free_names(variable->before, variable->type_uses);
    text_free_names(variable->after, variable->type_uses);
    variable->is_builtin = leading->is_builtin;
    variable->is_static = leading->is_static;
    variable->is_alias = is_alias(self, leading, one);
    variable->has_temporaries = may_hold_temporaries(self, variable);
    variable->alignment = alignment_text(all, leading, one);
}

/* Why a variable or constant must be a local of its cell; NULL if it can be the notebook's. */
static const char *why_not_kept(const splitter *self, const item *added, const declarator *one)
{
    const declared_variable *variable = &added->variable;
    const item *earlier =
        g_hash_table_lookup(self->declared, token_at(self->tokens, one->name)->text);
    gboolean is_zeroed = !one->initialiser || word_in(variable->value, "{} {0}");
    if (added->kind == ITEM_VARIABLE && variable->form == FORM_RUN_SIZED &&
        (!is_zeroed || is_run_time(self, token_skip(self->tokens, one->name + 1), one->suffix_end)))
        return "an array whose size is not a constant lasts only if it has one such size, the "
               "first, and starts as zeros";
    if (!earlier || earlier->guard || added->guard || *earlier->path || *added->path ||
        one->is_member || added->is_template || item_is_macro(earlier) ||
        earlier->kind == ITEM_FORWARD ||
        (added->kind != ITEM_VARIABLE && added->kind != ITEM_CONSTANT))
        return NULL;
    /* Two declarations of a name cannot be in one scope of a file, so this one is main()'s. */
    gboolean hides = earlier->kind != ITEM_VARIABLE || added->kind != ITEM_VARIABLE;
    for (guint i = earlier->index + 1; !hides && i < added->index; i++) {
        const item *between = self->cell->items->pdata[i];
        hides = !item_runs(between) && list_has(between->uses, item_name(earlier)) &&
                !list_has(between->locals, item_name(earlier)) &&
                !list_has(between->fields, item_name(earlier));
    }
    return hides ? "it hides one that the cell defines above" : NULL;
}

/* `auto` would make a pointer of an array that is bound by value, so it is copied in a struct. */
static gboolean box_array(const splitter *self, item *whole, const declarator *one)
{
    const char *name = token_at(self->tokens, one->value)->text;
    const item *known = splitter_lookup(self, name);
    if (one->is_reference || !is_one_name(self->tokens, one) || !known || !known->variable.after ||
        *known->variable.after != '[')
        return FALSE;
    g_free(whole->variable.value);
    whole->variable.value = g_strdup_printf(
        "*(nspy_box<std::remove_reference<decltype((%s))>::type> *)&%s", name, name);
    return TRUE;
}

/* `auto [a, b] = p` is a hidden variable, and names for its parts. */
static void add_bindings(splitter *self, item *whole, const declarator *one)
{
    const tokens *all = self->tokens;
    g_autofree char *list = tokens_text(all, one->name, one->suffix_end);
    const char *member = box_array(self, whole, one) ? ".nspy_value" : "";
    for (guint i = one->name + 1; token_is_name(all, i) && i < one->suffix_end; i += 2) {
        item *part = splitter_add(self, ITEM_VARIABLE, i, i + 1);
        g_ptr_array_remove(part->uses, (void *)token_at(all, i)->text);
        part->variable.form = FORM_BINDING;
        if (i == one->name + 1)
            part->variable.value =
                g_strdup_printf("auto &%s = %s%s;", list, item_name(whole), member);
        splitter_declare(self, part, token_at(all, i)->text);
        splitter_set_key(part, "variable %s", item_name(part));
    }
}

/* `const int Pool::size = read_size();` must get its value once, as a static variable does. */
static gboolean is_set_at_run_time(const splitter *self, const specifiers *leading,
                                   const declarator *one)
{
    const tokens *all = self->tokens;
    if (!(one->is_member || leading->is_template) || leading->is_constexpr || leading->on_device)
        return FALSE;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    tokens_free_names(all, one->value, one->end, names);
    /* A template's parameters and its own name hide the notebook's names. */
    for (guint i = leading->start; i < one->suffix_end; i++)
        g_ptr_array_remove(names, (void *)token_at(all, i)->text);
    return names_vary(self, names) && is_run_time(self, one->value, one->end);
}

static void add_declarator(splitter *self, const specifiers *leading, const declarator *one)
{
    const tokens *all = self->tokens;
    item *added = splitter_add(self, classify(self, leading, one), one->start, one->end);
    g_autofree char *prefix = specifier_text(self, leading, FALSE);
    g_autofree char *rest = added->text;
    g_autofree char *name = g_strconcat(one->is_binding ? "nspy_parts_" : "",
                                        token_at(all, one->name + one->is_binding)->text, NULL);
    added->text = g_strconcat(prefix, rest, ";", NULL);
    added->hash = text_hash(added->hash, prefix, strlen(prefix));
    added->is_const =
        leading->is_constexpr || (one->is_pointer ? one->is_const_pointer : leading->is_const);
    added->is_const &= !is_set_at_run_time(self, leading, one);
    added->is_managed = leading->is_managed;
    added->is_device_only = leading->on_device;
    added->is_template = leading->is_template;
    text_free_names(prefix, added->uses);
    describe_variable(self, added, leading, one);
    if (one->is_member) {
        g_ptr_array_add(added->attached, (void *)token_at(all, one->name)->text);
        added->detail = member_name(all, one->name);
        splitter_set_key(added, "member %" G_GINT64_MODIFIER "x",
                         tokens_hash(all, one->name, skip_qualified_name(all, one->name)));
        return;
    }
    const char *why = one->is_binding ? NULL : why_not_kept(self, added, one);
    splitter_declare(self, added, name);
    splitter_set_key(added, "%s %s", added->kind == ITEM_FORWARD ? "extern" : "variable", name);
    if (!added->variable.reads_old)
        g_ptr_array_remove(added->uses, (void *)item_name(added));
    if (why)
        keep_in_cell(self, added, why);
    if (one->is_binding)
        add_bindings(self, added, one);
}

/* In a sweep's body a variable is an ordinary local, so its text stays as it was written. */
static gboolean add_as_statement(splitter *self, guint start, guint end, const specifiers *leading,
                                 const GArray *list)
{
    gboolean is_local = FALSE;
    for (guint i = 0; self->options->axes && !leading->class_body && i < list->len; i++) {
        const declarator *one = &g_array_index(list, declarator, i);
        is_local |= classify(self, leading, one) == ITEM_VARIABLE;
    }
    if (!is_local)
        return FALSE;
    item *statement = splitter_add(self, ITEM_STATEMENT, start, end);
    for (guint i = 0; i < list->len; i++)
        splitter_declare(self, statement,
                         token_at(self->tokens, g_array_index(list, declarator, i).name)->text);
    return TRUE;
}

static void keep_written(splitter *self, guint first_item, guint start, guint end)
{
    g_autofree char *text = tokens_text(self->tokens, start, end);
    gboolean is_first = TRUE;
    for (guint i = first_item; i < self->cell->items->len; i++) {
        item *added = self->cell->items->pdata[i];
        if (!item_runs(added))
            continue;
        added->variable.written =
            is_first ? g_strconcat(text, token_is(self->tokens, end - 1, ";") ? "" : ";", NULL)
                     : g_strdup("");
        added->variable.written_line = (int)token_at(self->tokens, start)->line;
        is_first = FALSE;
    }
}

guint take_declarators(splitter *self, guint start, const specifiers *leading)
{
    const tokens *all = self->tokens;
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(declarator));
    if (!read_declarators(self, leading, list))
        return 0;
    guint end = MIN(g_array_index(list, declarator, list->len - 1).end + 1, all->count);
    note_mixed_declaration(self, leading, list);
    if (add_as_statement(self, start, end, leading, list))
        return end;
    guint first_item = self->cell->items->len;
    for (guint i = 0; i < list->len; i++) {
        add_declarator(self, leading, &g_array_index(list, declarator, i));
        item *added = self->cell->items->pdata[self->cell->items->len - 1];
        if (self->options->axes && added->kind == ITEM_VARIABLE)
            added->kind = ITEM_STATEMENT;
    }
    if (!leading->class_body)
        keep_written(self, first_item, start, end);
    return end;
}
