/* How a request's values reach a plan. A request is taken apart into a *shape*, which decides the plan, and *inputs*,
 * which are converted into the plan's slots each time it runs. */
#pragma once

#include "compiler/request.h"

#include "base/value.h"

/* What a value looks like. The binder may decide by a datum's kind and class, since they are part of the shape. */
typedef enum {
    CLASS_NULL = 1 << 0,
    CLASS_INTEGER = 1 << 1, /* that fits an INT */
    CLASS_DECIMAL = 1 << 2,
    CLASS_BARE_DATE = 1 << 3,
    CLASS_OTHER = 1 << 4,
    CLASS_ANY = (1 << 5) - 1,
} DatumClass;

/* For a list, the classes of all its members. */
unsigned datum_classes(const Datum *datum);

typedef struct {
    Text key; /* equal for requests that differ only in their inputs */
    DatumList inputs;
} RequestShape;

RequestShape request_shape(const Request *request, Arena *arena);
bool request_has_one_root(const Request *request);

typedef enum {
    SLOT_SCALAR,
    SLOT_LIST,   /* the members of `classes` */
    SLOT_LENGTH, /* of a list */
    SLOT_ROOTS,
} SlotKind;

typedef struct {
    SlotKind kind;
    Type type;
    unsigned classes;
    bool is_literal;          /* text of no declared type, which may be read as another */
    bool is_typed_by_request; /* a member of a DICT */
    size_t input;             /* its position among the inputs */
    const Datum *fixed;       /* instead: a literal whose value depends on the time zone */
    const char *label;        /* for errors: `the parameter "first"` */
    ErrorCode code;
} Slot;

/* Text values borrow from the datum. */
bool slot_convert(const Slot *slot, const Datum *datum, const Clock *clock, Arena *arena, ValueList *values,
                  Error *error);
