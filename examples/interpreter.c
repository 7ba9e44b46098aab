/* A small Lisp that never frees. It evaluates its first argument, or a program that makes a few
 * hundred megabytes of garbage. Values are typed blocks, so numbers are never taken for pointers.
 *
 * Forms: (if c a b), (lambda (x ...) body), (define name value), + - * < cons car cdr. */
#include <genc.h>

#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum type { NUMBER, SYMBOL, PAIR, CLOSURE, PRIMITIVE };

/* NULL is the empty list, and false. A closure is its lambda form and its environment. */
struct value {
    enum type type;
    long number;
    const char *name;
    struct value *first, *rest;
};

static const genc_layout *value_layout;
static struct value *globals;

static const char demonstration[] =
    "(define count-down (lambda (n) (if (< n 1) () (cons n (count-down (- n 1))))))"
    "(define sum (lambda (list) (if list (+ (car list) (sum (cdr list))) 0)))"
    "(define repeat (lambda (n total)"
    "  (if (< n 1) total (repeat (- n 1) (+ total (sum (count-down 100)))))))"
    "(repeat 3000 0)";

static struct value *make(struct value contents)
{
    struct value *value = genc_malloc_typed(value_layout);
    if (!value)
        err(1, "allocation");
    *value = contents;
    return value;
}

static struct value *cons(struct value *first, struct value *rest)
{
    return make((struct value){.type = PAIR, .first = first, .rest = rest});
}

static struct value *number(long amount)
{
    return make((struct value){.type = NUMBER, .number = amount});
}

static struct value *expect(struct value *value, enum type type)
{
    static const char *const names[] = {"number", "symbol", "list item", "function"};
    if (!value || value->type != type)
        errx(1, "expected a %s", names[type]);
    return value;
}

static struct value *item(struct value *list, int index)
{
    while (index--)
        list = expect(list, PAIR)->rest;
    return expect(list, PAIR)->first;
}

static char peek(const char **text)
{
    while (isspace((unsigned char)**text))
        ++*text;
    return **text;
}

static struct value *parse(const char **text)
{
    if (peek(text) == '(') {
        struct value *list = NULL;
        ++*text;
        for (struct value **end = &list; peek(text) != ')'; end = &(*end)->rest)
            *end = cons(parse(text), NULL);
        ++*text;
        return list;
    }
    size_t length = strcspn(*text, "() \t\r\n");
    if (!length)
        errx(1, "unbalanced parentheses");
    char *name = genc_strndup(*text, length);
    if (!name)
        err(1, "allocation");
    *text += length;
    char *end;
    long amount = strtol(name, &end, 10);
    return *end ? make((struct value){.type = SYMBOL, .name = name}) : number(amount);
}

static int is_named(const struct value *value, const char *name)
{
    return value && value->name && strcmp(value->name, name) == 0;
}

static struct value *look_up(struct value *symbol, struct value *environment)
{
    static const char *const primitives[] = {"+", "-", "*", "<", "cons", "car", "cdr"};
    struct value *scopes[] = {environment, globals};
    for (int i = 0; i < 2; i++)
        for (struct value *list = scopes[i]; list; list = list->rest)
            if (is_named(list->first->first, symbol->name))
                return list->first->rest;
    for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++)
        if (is_named(symbol, primitives[i]))
            return make((struct value){.type = PRIMITIVE, .name = primitives[i]});
    errx(1, "%s is not defined", symbol->name);
}

static struct value *apply_primitive(const struct value *primitive, struct value *arguments)
{
    if (is_named(primitive, "cons"))
        return cons(item(arguments, 0), item(arguments, 1));
    if (is_named(primitive, "car"))
        return item(item(arguments, 0), 0);
    if (is_named(primitive, "cdr"))
        return expect(item(arguments, 0), PAIR)->rest;
    long left = expect(item(arguments, 0), NUMBER)->number;
    long right = expect(item(arguments, 1), NUMBER)->number;
    if (is_named(primitive, "<"))
        return left < right ? number(1) : NULL;
    long result;
    if (is_named(primitive, "+")   ? __builtin_add_overflow(left, right, &result)
        : is_named(primitive, "-") ? __builtin_sub_overflow(left, right, &result)
                                   : __builtin_mul_overflow(left, right, &result))
        errx(1, "overflow in %s", primitive->name);
    return number(result);
}

static struct value *bind(struct value *closure, struct value *arguments)
{
    struct value *environment = closure->rest;
    for (struct value *names = item(closure->first, 1); names; names = names->rest) {
        environment = cons(cons(expect(item(names, 0), SYMBOL), item(arguments, 0)), environment);
        arguments = arguments->rest;
    }
    return environment;
}

/* Calls in tail position loop here, so they use no stack. */
static struct value *evaluate(struct value *form, struct value *environment)
{
    while (form && form->type == PAIR) {
        if (is_named(form->first, "if")) {
            form = item(form, evaluate(item(form, 1), environment) ? 2 : 3);
            continue;
        }
        if (is_named(form->first, "lambda"))
            return make((struct value){.type = CLOSURE, .first = form, .rest = environment});
        if (is_named(form->first, "define")) {
            struct value *value = evaluate(item(form, 2), environment);
            globals = cons(cons(expect(item(form, 1), SYMBOL), value), globals);
            return value;
        }
        struct value *function = evaluate(form->first, environment);
        struct value *arguments = NULL;
        for (struct value **end = &arguments; (form = form->rest); end = &(*end)->rest)
            *end = cons(evaluate(form->first, environment), NULL);
        if (function && function->type == PRIMITIVE)
            return apply_primitive(function, arguments);
        environment = bind(expect(function, CLOSURE), arguments);
        form = item(function->first, 2);
    }
    return form && form->type == SYMBOL ? look_up(form, environment) : form;
}

static void print(const struct value *value)
{
    if (!value) {
        printf("()");
    } else if (value->type == NUMBER) {
        printf("%ld", value->number);
    } else if (value->type == PAIR) {
        printf("(");
        print(value->first);
        printf(" . ");
        print(value->rest);
        printf(")");
    } else {
        printf("<function>");
    }
}

int main(int argc, char **argv)
{
    const size_t pointers[] = {offsetof(struct value, name), offsetof(struct value, first),
                               offsetof(struct value, rest)};
    value_layout = genc_layout_new(sizeof(struct value), pointers, 3);
    if (!value_layout)
        err(1, "layout");

    struct value *result = NULL;
    for (const char *text = argc > 1 ? argv[1] : demonstration; peek(&text);)
        result = evaluate(parse(&text), NULL);
    print(result);
    printf("\n");
    return 0;
}
