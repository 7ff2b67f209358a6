#include "cell/splitter.h"

#include <string.h>

#include "cell/libraries.h"

/* Where the parts of a function's declarator are. */
typedef struct function_head {
    guint qualified_start, name, name_end, parameters;
    gboolean is_operator;
    gboolean is_enclosed; /* in brackets, as `pick` is in `int (*pick())(int)` */
} function_head;

static guint after_semicolon(const tokens *all, guint at)
{
    return MIN(find_semicolon(all, at) + 1, all->count);
}

static gboolean is_upper_case(const char *name)
{
    return *name && !name[strspn(name, G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

static gboolean read_function_head(const splitter *self, guint at, function_head *out)
{
    const tokens *all = self->tokens;
    for (guint before = G_MAXUINT; before != at;) {
        before = at;
        if (opens_pointer(all, at)) {
            out->is_enclosed = TRUE;
            at = skip_member_class(all, at + 1);
        }
        at = skip_attributes(all, at + token_in(all, at, "* & && const __restrict__"));
        /* A macro between the type and the name, as in `void BOUNDS(256) f(` or
         * `void CUDART_CB f(`. */
        const item *known = splitter_lookup(self, token_at(all, at)->text);
        guint next = token_is(all, at + 1, "(") ? token_skip(all, at + 1) : at + 1;
        gboolean may_be_macro =
            known ? known->kind == ITEM_MACRO : is_upper_case(token_at(all, at)->text);
        if (may_be_macro && token_is_name(all, next) && token_is(all, next + 1, "(") &&
            !token_in(all, next, "noexcept throw __attribute__"))
            at = next;
    }
    /* `int (max)(int, int)` keeps a macro of that name from being used. */
    if (token_is(all, at, "(") && token_is_name(all, at + 1) && token_is(all, at + 2, ")")) {
        *out = (function_head){at + 1, at + 1, at + 2, at + 3, .is_enclosed = TRUE};
        return token_is(all, out->parameters, "(");
    }
    out->qualified_start = at;
    for (at += token_is(all, at, "::");; at = out->name_end + 1) {
        out->name = at + token_is(all, at, "~");
        if (!token_is_name(all, out->name))
            return FALSE;
        out->name_end = out->name + 1;
        out->is_operator = token_is(all, at, "operator");
        if (out->is_operator) {
            out->name_end = token_skip(all, at + 1);
            while (out->name_end < all->count && !token_in(all, out->name_end, "( ;"))
                out->name_end++;
        } else if (token_is(all, out->name_end, "<")) {
            out->name_end = MAX(token_skip_angles(all, out->name_end), out->name_end);
        }
        if (!token_is(all, out->name_end, "::"))
            break;
    }
    out->parameters = out->name_end;
    return token_is(all, out->parameters, "(");
}

/* From after the parameters: the index of the body's `{`, else of whatever ends the declarator. */
static guint find_body(const tokens *all, guint at)
{
    gboolean in_initialisers = FALSE;
    for (; at < all->count; at = token_skip(all, at)) {
        in_initialisers |= token_is(all, at, ":");
        if (token_is(all, at, "<") && token_skip_angles(all, at))
            at = token_skip_angles(all, at) - 1;
        else if (token_is(all, at, "{")
                     ? !in_initialisers || token_in(all, at - 1, ") } ...")
                     : token_in(all, at, "; =") || (!in_initialisers && token_is(all, at, ",")))
            break;
    }
    return at;
}

static void read_template_names(const tokens *all, const specifiers *leading, GPtrArray *names)
{
    for (guint at = leading->start; token_is(all, at, "template");) {
        guint end = token_skip_angles(all, at + 1);
        for (guint i = at + 2; i + 1 < end; i = find_element_end(all, i, end - 1) + 1) {
            guint stop = find_element_end(all, i, end - 1), name = i;
            while (name + 1 < stop && !token_is(all, name + 1, "="))
                name++;
            if (name > i && token_is_name(all, name))
                g_ptr_array_add(names, (void *)token_at(all, name)->text);
        }
        at = MAX(end, at + 1);
    }
}

/* An alias stands for the classes that it names, as code may use those without it. */
static void attach_to_types(const splitter *self, item *target, guint from, guint to)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    tokens_free_names(self->tokens, from, to, names);
    for (guint i = 0; i < names->len; i++) {
        const item *known = splitter_lookup(self, names->pdata[i]);
        if (!known || known->kind != ITEM_TYPE)
            continue;
        if (strchr(known->text, '{'))
            list_add_once(target->attached, item_name(known));
        else
            for (guint u = 0; u < known->uses->len; u++)
                list_add_once(names, known->uses->pdata[u]);
    }
}

/* A member or a specialisation declares no name of its own. It comes with the notebook's class or
 * template, or, where that is a library's, with the notebook's types among its arguments. */
static void attach_to_owner(const splitter *self, item *target, guint from, guint to)
{
    const char *owner = token_at(self->tokens, from)->text;
    if (splitter_lookup(self, owner))
        g_ptr_array_add(target->attached, (void *)owner);
    else
        attach_to_types(self, target, from, to);
    if (!target->attached->len)
        target->kind = ITEM_OTHER;
}

static const char *return_type(const tokens *all, const specifiers *leading, guint name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = leading->start; i < name && !leading->is_template;
         i = MAX(skip_attributes(all, i), i + 1))
        if (skip_attributes(all, i) == i &&
            !token_in(all, i, "static inline extern __forceinline__ __noinline__"))
            g_string_append(text, token_at(all, i)->text);
    return intern(text->str);
}

/* What follows the parameters and tells overloads apart: `const` or `&&`, and a template's
 * `-> decltype(…)` or `requires`. */
static char *overloading_suffix(const tokens *all, const specifiers *leading, guint from,
                                guint body)
{
    guint end = from;
    while (token_in(all, end, "const volatile & &&"))
        end++;
    for (guint i = end; leading->is_template && i < body; i++)
        if (token_in(all, i, "decltype requires") || g_str_has_prefix(all->at[i].text, "enable_if"))
            end = body;
    return end > from ? g_strdup_printf("%" G_GINT64_MODIFIER "x", tokens_hash(all, from, end))
                      : g_strdup("");
}

static guint take_function(splitter *self, guint start, const specifiers *leading)
{
    const tokens *all = self->tokens;
    function_head head = {0};
    if (leading->is_typedef || !read_function_head(self, leading->end, &head))
        return 0;
    gboolean is_member = head.name > head.qualified_start + 1;
    guint body = find_body(all, token_skip(all, head.parameters));
    gboolean defines = token_is(all, body, "{") ||
                       (token_is(all, body, "=") && token_in(all, body + 1, "default delete"));
    gboolean must_be_function =
        head.is_operator || leading->is_template || token_is(all, leading->end - 1, "void");
    /* `f(*g())(1);` is a call. */
    if (head.is_enclosed && !defines && !leading->is_builtin)
        return 0;
    if (!leading->has_type && !(is_member && defines) && !leading->has_qualifier)
        return 0;
    if (!defines && !(token_is(all, body, ";") &&
                      (must_be_function || holds_parameters(self, head.parameters))))
        return 0;
    guint end = token_is(all, body, "{") ? token_skip(all, body) : after_semicolon(all, body);
    while (token_is(all, end, "catch"))
        end = token_skip(all, token_skip(all, end + 1));

    item *function = splitter_add(self, defines ? ITEM_FUNCTION : ITEM_PROTOTYPE, start, end);
    g_autoptr(GPtrArray) template_names = g_ptr_array_new();
    read_template_names(all, leading, template_names);
    g_ptr_array_extend(function->locals, template_names, NULL, NULL);
    g_autofree char *signature = read_signature(self, head.parameters, template_names, function);
    g_ptr_array_extend(function->locals, function->parameters, NULL, NULL);
    /* Overloads that differ only in their constraints are different functions. */
    gboolean constrained = FALSE;
    for (guint i = leading->start; i < head.name; i++)
        constrained |=
            g_str_has_prefix(token_at(all, i)->text, "enable_if") || token_is(all, i, "requires");
    g_autofree char *suffix =
        overloading_suffix(all, leading, token_skip(all, head.parameters), body);
    splitter_set_key(
        function, "%" G_GINT64_MODIFIER "x(%s)%s%s",
        tokens_hash(all, constrained ? leading->start : head.qualified_start, head.name_end),
        signature, suffix, defines ? "" : ";");
    function->detail = return_type(all, leading, head.qualified_start);
    function->is_template = leading->is_template;
    function->is_constexpr = leading->is_constexpr;
    function->is_device_only = leading->on_device && !leading->on_host;
    function->is_operator = head.is_operator;
    gboolean is_instance =
        head.name_end > head.name + 1 || (leading->is_template && !template_names->len);
    const item *owner = splitter_lookup(self, token_at(all, head.qualified_start)->text);
    if (head.is_operator && !is_member) {
        attach_to_types(self, function, head.parameters, token_skip(all, head.parameters));
        if (!function->attached->len)
            function->kind = ITEM_OTHER;
        function->symbol =
            operator_key(token_at(all, head.name_end - 1)->text,
                         function->attached->len ? function->attached->pdata[0] : "");
        g_hash_table_insert(self->declared, (void *)function->symbol, function);
    } else if ((is_member || is_instance) &&
               !(owner && g_str_has_prefix(owner->text, "namespace"))) {
        attach_to_owner(self, function, head.qualified_start, token_skip(all, head.parameters));
    } else {
        splitter_declare(self, function, token_at(all, head.name)->text);
        if (is_found_by_argument(item_name(function)) && !strstr(function->text, "__global__"))
            attach_to_types(self, function, head.parameters, token_skip(all, head.parameters));
    }
    return end;
}

static void declare_enumerators(splitter *self, item *type, const tokens *all, guint from, guint to)
{
    for (guint i = from; i < to; i = find_element_end(all, i, to) + 1) {
        while (token_at(all, i)->kind == TOKEN_DIRECTIVE)
            type->hides_names |= token_in(all, i++, "#include #define");
        if (type->hides_names)
            return;
        /* A macro may stand for a list of them, but `A = 1` takes the place of a macro A. */
        const item *macro = all == self->tokens ? macro_used_at(self, all, i) : NULL;
        gboolean is_list = macro && (macro_takes_arguments(macro) || macro->cell == self->cell ||
                                     strpbrk(macro_body(macro), ",("));
        g_autofree char *list =
            is_list ? macros_expand(self, i, find_element_end(all, i, to)) : NULL;
        g_autoptr(tokens) listed = tokens_new(list ? list : "");
        if (!list && (is_list || token_is(all, i + 1, "("))) {
            type->hides_names = TRUE;
        } else if (token_is_name(listed, 0)) {
            declare_enumerators(self, type, listed, 0, listed->count);
        } else if (token_is_name(all, i) && i < to) {
            splitter_declare(self, type, token_at(all, i)->text);
            g_ptr_array_add(type->locals, (void *)token_at(all, i)->text);
        }
    }
}

/* The class's body with its macros expanded, if one of them is at the start of a member. */
static char *expand_members(const splitter *self, guint body)
{
    const tokens *all = self->tokens;
    for (guint i = body + 1; i < token_at(all, body)->pair; i = token_skip(all, i)) {
        const item *macro = token_in(all, i - 1, "{ ; } :") ? macro_used_at(self, all, i) : NULL;
        if (macro && (macro_takes_arguments(macro) || strpbrk(macro_body(macro), ";(") ||
                      token_is(all, i + 1, ";")))
            return macros_expand(self, body, token_skip(all, body));
    }
    return NULL;
}

static void find_fields(const tokens *all, guint body, GPtrArray *fields)
{
    enum { MOST = 32 };
    guint close = token_at(all, body)->pair;
    for (guint i = body + 1; i < close && fields->len < MOST; i = token_skip(all, i)) {
        if (token_in(all, i, "= using typedef static friend template"))
            i = find_element_end(all, i, close);
        else if (token_is_name(all, i) && token_in(all, i + 1, "; , [ =") &&
                 !token_in(all, i, "const noexcept override operator") &&
                 !token_is(all, i - 1, ")"))
            list_add_once(fields, token_at(all, i)->text);
    }
}

/* `to` lies after the body, or after the semicolon. */
static item *add_class(splitter *self, guint start, guint to, const specifiers *leading)
{
    const tokens *all = self->tokens;
    guint name = leading->class_name, name_end = name ? skip_qualified_name(all, name) : 0;
    item *type = splitter_add(self, leading->class_body ? ITEM_TYPE : ITEM_FORWARD, start, to);
    read_template_names(all, leading, type->locals);
    type->is_template = leading->is_template;
    if (name)
        splitter_set_key(type, "type %" G_GINT64_MODIFIER "x%s", tokens_hash(all, name, name_end),
                         leading->class_body ? "" : ";");
    if (name_end > name + 1)
        attach_to_owner(self, type, name, name_end);
    else if (name)
        splitter_declare(self, type, token_at(all, name)->text);
    if (!leading->class_body)
        return type;
    g_autofree char *members = expand_members(self, leading->class_body);
    g_autoptr(tokens) expanded = members ? tokens_new(members) : NULL;
    if (!token_is(all, leading->class_key, "enum"))
        find_fields(expanded ? expanded : all, expanded ? 0 : leading->class_body, type->fields);
    else if (!token_in(all, leading->class_key + 1, "class struct"))
        declare_enumerators(self, type, all, leading->class_body + 1,
                            token_at(all, leading->class_body)->pair);
    return type;
}

static guint take_typedef(splitter *self, guint start, const specifiers *leading)
{
    const tokens *all = self->tokens;
    guint semicolon = find_semicolon(all, leading->end), end = after_semicolon(all, semicolon);
    item *type = leading->class_body ? add_class(self, start, end, leading)
                                     : splitter_add(self, ITEM_TYPE, start, end);
    for (guint i = leading->end; i < semicolon; i = find_element_end(all, i, semicolon) + 1) {
        guint name = i;
        /* The name before a `*` is a macro or a class, as in `void (CUDART_CB *f)(void *)`. */
        while (name < semicolon &&
               (!token_is_name(all, name) || token_in(all, name, "const volatile") ||
                token_in(all, name + 1, "* ::") || skip_attributes(all, name) > name))
            name = MAX(skip_attributes(all, name), name + 1);
        if (name < semicolon) {
            splitter_declare(self, type, token_at(all, name)->text);
            g_ptr_array_remove(type->locals, (void *)token_at(all, name)->text);
        }
    }
    if (!leading->class_body && leading->class_name &&
        item_name(type) == token_at(all, leading->class_name)->text) {
        type->kind = ITEM_FORWARD;
        g_ptr_array_remove(type->uses, (void *)item_name(type));
    } else if (!leading->class_name || !leading->class_body) {
        splitter_set_key(type, "typedef %s", item_name(type));
    }
    return end;
}

static guint take_using(splitter *self, guint start, const specifiers *leading)
{
    const tokens *all = self->tokens;
    guint at = leading->end, end = after_semicolon(all, at);
    gboolean is_alias = token_is_name(all, at + 1) && token_is(all, at + 2, "=");
    gboolean is_directive = token_is(all, at + 1, "namespace") || !token_is_name(all, end - 2);
    item *added = splitter_add(self,
                               is_alias       ? ITEM_TYPE
                               : is_directive ? ITEM_OTHER
                                              : ITEM_FORWARD,
                               start, end);
    read_template_names(all, leading, added->locals);
    added->is_template = leading->is_template;
    added->is_using = !is_alias && token_is(all, at, "using");
    if (token_is(all, at + 1, "namespace"))
        added->opened = token_at(all, at + 2 + token_is(all, at + 2, "::"))->text;
    const char *name = token_at(all, is_alias ? at + 1 : end - 2)->text;
    const item *meant = is_alias ? NULL : splitter_lookup(self, name);
    if (is_alias || !is_directive)
        splitter_declare(self, added, name);
    added->brings_object = meant && (item_is_variable(meant) || meant->kind == ITEM_CONSTANT);
    /* After `using N::x;`, x is still that variable. */
    if (!is_directive && meant && item_is_variable(meant))
        g_hash_table_insert(self->declared, (void *)name, (void *)meant);
    if (is_alias)
        splitter_set_key(added, "typedef %s", item_name(added));
    return end;
}

/* `struct { int a; } s;` is a type and a variable. The type needs a name for later cells. */
static guint take_class_and_variables(splitter *self, guint start, specifiers *leading)
{
    const tokens *all = self->tokens;
    item *type = add_class(self, leading->class_key, leading->end, leading);
    guint first = leading->end;
    while (first < all->count && !token_is_name(all, first))
        first++;
    g_autofree char *head = tokens_text(all, leading->class_key, leading->class_body);
    g_autofree char *body = tokens_text(all, leading->class_body, leading->end);
    g_autofree char *name =
        g_strconcat(leading->class_name ? "" : "nspy_type_of_",
                    token_at(all, leading->class_name ? leading->class_name : first)->text, NULL);
    g_free(type->text);
    type->text = g_strconcat(head, " ", leading->class_name ? "" : name, " ", body, ";", NULL);
    if (!leading->class_name) {
        splitter_declare(self, type, name);
        splitter_set_key(type, "typedef %s", name);
    }
    return take_declarators(self, start, leading);
}

/* Whether the cell goes on to #undef a macro that the range uses, as it does the X of a list. */
static gboolean is_undefined_later(const splitter *self, guint from, guint to)
{
    const tokens *all = self->tokens;
    g_autoptr(GPtrArray) used = macros_reached(self, all, from, to);
    g_autoptr(GPtrArray) undefined = g_ptr_array_new();
    for (guint i = to; i < all->count; i = token_skip(all, i))
        if (token_is(all, i, "#undef"))
            tokens_free_names(all, i, i + 1, undefined);
    return lists_meet(used, undefined);
}

/* A macro call that expands to a definition, as DEFINE_KERNEL(add, +). */
static guint take_macro_definition(splitter *self, guint start, guint at)
{
    const tokens *all = self->tokens;
    const item *macro = macro_named(self, token_at(all, at)->text);
    if (!macro)
        return 0;
    guint end = token_is(all, at + 1, "(") ? token_skip(all, at + 1) : at + 1;
    g_auto(GStrv) pieces = g_strsplit(macro_body(macro), "##", 0);
    for (char **piece = pieces; *piece; piece++)
        g_strstrip(*piece);
    g_autofree char *pasted = g_strjoinv("", pieces);
    g_autofree char *full = macro_used_at(self, all, at) ? macros_expand(self, at, end) : NULL;
    const char *code = full ? full : pasted;
    /* After a macro that is whole, a brace opens a block of statements. */
    gboolean has_body =
        token_is(all, end, "{") && !g_str_has_suffix(code, "}") && !g_str_has_suffix(code, ";");
    g_autofree char *expansion = g_strconcat(code, has_body ? "\n{}" : "\n;", NULL);
    g_autoptr(cell) inner = cell_split("", expansion, &(split_options){0}, NULL);
    const item *first = inner && inner->items->len ? inner->items->pdata[0] : NULL;
    if (!first || item_runs(first) ||
        (!item_is_function(first) && first->kind != ITEM_TYPE && !first->is_template))
        return 0;
    end = has_body ? token_skip(all, end) : end + token_is(all, end, ";");
    item *added = splitter_add(self, ITEM_OTHER, start, end);
    g_autofree char *made_key = g_strconcat(added->path, first->key, NULL);
    added->made_key = full ? intern(made_key) : NULL;
    for (guint i = 0; i < inner->items->len; i++)
        g_ptr_array_extend(added->made_names, ((const item *)inner->items->pdata[i])->names, NULL,
                           NULL);
    /* The first argument usually names what is defined. */
    splitter_set_key(added, "%s(%" G_GINT64_MODIFIER "x", item_name(macro),
                     tokens_hash(all, at + 2, MIN(find_element_end(all, at + 2, end), end)));
    if (full && !self->options->is_header && is_undefined_later(self, at, end))
        splitter_set_key(added, "%s(%s", item_name(macro), first->key);
    if (macro->locals->len && token_is_name(all, at + 2) &&
        item_name(first) == (full ? all->at[at + 2].text : macro->locals->pdata[0]))
        splitter_declare(self, added, token_at(all, at + 2)->text);
    return end;
}

/* `Box(const char *) -> Box<std::string>;`, which has no word to show that it is a declaration. */
static guint take_deduction_guide(splitter *self, guint start, guint at)
{
    const tokens *all = self->tokens;
    guint name = at + token_is(all, at, "explicit"), arrow = token_skip(all, name + 1);
    if (!token_is(all, name + 1, "(") || !token_is(all, arrow, "->") ||
        token_at(all, arrow + 1)->text != token_at(all, name)->text ||
        !token_is(all, arrow + 2, "<"))
        return 0;
    item *guide = splitter_add(self, ITEM_PROTOTYPE, start, after_semicolon(all, arrow));
    splitter_set_key(guide, "guide %" G_GINT64_MODIFIER "x", tokens_hash(all, name, arrow));
    attach_to_owner(self, guide, name, arrow);
    return after_semicolon(all, arrow);
}

guint take_declaration(splitter *self, guint start, guint at)
{
    const tokens *all = self->tokens;
    if (token_is_name(all, at) && token_is(all, at + 1, ":"))
        return 0;
    guint end = take_macro_definition(self, start, at);
    if (!end)
        end = take_deduction_guide(self, start, at);
    if (end || is_whole_statement(self, at))
        return end;
    specifiers leading = read_specifiers(self, at);
    if (token_in(all, leading.end, "using namespace"))
        return take_using(self, start, &leading);
    if (token_is(all, at, "static_assert")) {
        splitter_add(self, ITEM_CHECK, start, after_semicolon(all, at));
        return after_semicolon(all, at);
    }
    if (leading.is_typedef)
        return take_typedef(self, start, &leading);
    /* The members of an anonymous union are locals of the cell. */
    if (token_is(all, at, "union") && token_is(all, at + 1, "{") && token_is(all, leading.end, ";"))
        return 0;
    if (leading.has_class && (token_is(all, leading.end, ";") || leading.end == all->count)) {
        end = MIN(leading.end + 1, all->count);
        add_class(self, start, end, &leading);
        return end;
    }
    if (leading.class_body)
        return take_class_and_variables(self, start, &leading);
    /* `a * b;` multiplies, if `a` is known to be a value. */
    if (!leading.has_qualifier && leading.type_end == at + 1 && splitter_is_value(self, at) &&
        !token_is_name(all, at + 1))
        return 0;
    end = take_function(self, start, &leading);
    return end || !leading.has_type ? end : take_declarators(self, start, &leading);
}
