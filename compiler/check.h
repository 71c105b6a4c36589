/* The forms that a main's `if`s and COLUMN parameters give it. */
#pragma once

#include "compiler/compilation.h"

typedef struct {
    /* The recipe is bound and not lowered, and valid during the call. The same form may come again. */
    void (*on_form)(void *context, const Recipe *recipe);
    void *context;
    Arena *lasting; /* for the recipes' tables and UDFs */
} FormListener;

/* Binds every combination of the main's choices, or a sample with each choice in it if there are too many. Fails if
 * some choice never binds. */
bool check_forms(Model *model, const Catalog *catalog, const AstView *view, const FormListener *forms, Error *error);

/* Whether the error says nothing of the model, since a source could not be asked. */
static inline bool check_is_outage(const Error *error) {
    return error->code == ERROR_STORE_UNREACHABLE || error->code == ERROR_SCHEMA_CHANGED ||
           error->code == ERROR_UDF_LOST || error->code == ERROR_UDF_TIMEOUT || error->code == ERROR_CANCELLED;
}
