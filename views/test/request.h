/* From a test's lines to the call that an application would make. */
#pragma once

#include "views/call.h"
#include "views/test/script.h"

typedef struct {
    Call call;
    const Cell *root; /* if there is exactly one */
    bool has_now;
} TestRequest;

bool test_request_read(const ViewTest *test, const AstProject *project, Arena *arena, TestRequest *request,
                       Error *error);
