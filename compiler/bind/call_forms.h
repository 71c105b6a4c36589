/* Calls that are put together from other functions, and so need no kernel or template of their own. */
#pragma once

#include "compiler/bind/interval.h"

/* Each is false if the call is none of its forms. Otherwise `bound` is the call, or NULL with the error set. `name` is
 * in lower case. */

/* text_forms.c: ~ and its kind, and concat_ws. */
bool bind_text_form(Compilation *compilation, const AstExpr *call, const char *name, ExprList arguments,
                    const Expr **bound);
/* json_paths.c: json_extract_path, json_value, #> and #>>. */
bool bind_json_path(Compilation *compilation, const AstExpr *call, const char *name, ExprList arguments,
                    const Expr **bound);
/* time_forms.c: date_diff, date_bin, the fields of a difference or an age, and make_timestamptz. */
bool bind_time_form(Compilation *compilation, const Names *names, const AstExpr *call, const char *name,
                    const Expr **bound);

/* What they use of call.c. */

/* "date_diff takes `wanted`". Returns NULL. */
const Expr *refuse_count(Compilation *compilation, const AstExpr *call, const char *wanted);
/* The value of a text that names no column, such as a unit. With no request, a parameter is taken to be `usual`. */
const char *decide_text(Compilation *compilation, const AstExpr *call, const Expr *expr, const char *what,
                        const char *usual);
/* date_trunc or extract, by the function whose name is `prefix` and the unit. */
const Expr *bind_by_unit(Compilation *compilation, const AstExpr *call, const char *prefix, ExprList arguments);
