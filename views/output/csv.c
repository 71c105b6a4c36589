#include "views/output/output.h"

static void add_lines(const Output *output, OutputPart part) {
    CellStyle style = {.write_text = escape_csv, .zone = output_zone(output)};
    if (part.result)
        document_add_rows(output->document, output_rows(output, part, style, "", "\n"));
}

void output_csv(const Output *output) {
    Buffer *frame = &output->document->frame;
    OutputPart rows = output_part(output, 0);
    LIST_EACH(column, rows.result->columns) {
        buffer_repeat(frame, ',', column_index > 0);
        escape_string(escape_csv, frame, column.name);
    }
    buffer_add_byte(frame, '\n');
    add_lines(output, rows);
    add_lines(output, output_find_part(output, RESULT_TOTALS));
}
