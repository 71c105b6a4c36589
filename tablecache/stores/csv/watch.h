/* Keeps one file's survey up to date. Any thread may call. */
#pragma once

#include "base/cancellation.h"
#include "tablecache/stores/csv/survey.h"

#include <sys/stat.h>

typedef struct CsvWatch CsvWatch;

/* Borrows the options. */
CsvWatch *csv_watch_new(const char *folder, const char *file_name, const CsvOptions *options);
void csv_watch_free(void *handle);
const char *csv_watch_path(const CsvWatch *watch);

/* A survey of the file as it is now, which the caller releases. `status` is fresh; if it proves the file unchanged,
 * nothing is read. */
CsvSurvey *csv_watch_check(CsvWatch *watch, const struct stat *status, const atomic_bool *cancelled, Error *error);
/* The same, and the open file that the survey describes, which the caller closes if there is a survey. */
CsvSurvey *csv_watch_open(CsvWatch *watch, CsvFile *file, const atomic_bool *cancelled, Error *error);
/* The file has been seen to differ from its survey, whatever its status says. */
void csv_watch_distrust(CsvWatch *watch);
