/* The files of this folder, as they were when the binary was built. */
#pragma once

typedef struct {
    const char *name, *content_type, *text;
} ConsoleFile;

/* Or NULL. */
const ConsoleFile *console_find_file(const char *name);
