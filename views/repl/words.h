/* What Tab offers. */
#pragma once

#include "views/coordinator.h"

/* Gathers the candidates that start with `typed`, in any case. */
typedef struct {
    Arena *arena;
    const char *typed;
    StringList found; /* sorted, once words_finish has run */
} Words;

/* Where the word that ends at the cursor starts, its opening quote included. */
size_t words_start(const char *line, size_t cursor);

void words_add(Words *words, const char *word);
void words_add_relations(Words *words, const AstProject *project, bool only_mains);
/* Those of the tables and views that `query` names, or else of every table. */
void words_add_columns(Words *words, Coordinator *coordinator, const char *query);
/* Keywords and functions. */
void words_add_language(Words *words);
StringList words_finish(Words *words);
