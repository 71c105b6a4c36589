/* A few columns of text, lined up under a heading. */
#pragma once

#include "base/list.h"
#include "views/output/escape.h"

enum { GRID_COLUMNS = 4 };

typedef struct {
    const char *cells[GRID_COLUMNS];
} GridRow;

typedef LIST(GridRow) Grid;

/* The first row is the heading. A column that is empty under it is left out. */
void grid_write(Grid grid, Buffer *buffer);
