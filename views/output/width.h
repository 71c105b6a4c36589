#pragma once

#include "base/types.h"

/* The cells that valid UTF-8 with no control characters takes on a terminal. */
size_t display_width(Text text);
