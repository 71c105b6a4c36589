#include "views/output/output.h"

static CellStyle json_style(const Output *output) {
    return (CellStyle){
        .write_text = escape_json,
        .null = {"null", 4},
        .is_json = true,
        .numbers_as_strings = output->numbers_as_strings,
        .zone = output_zone(output),
    };
}

static void write_columns(const Result *result, Buffer *buffer) {
    buffer_add(buffer, "\"columns\":[");
    for (size_t i = 0; i < result->columns.count; i++) {
        const ResultColumn *column = &result->columns.items[i];
        buffer_repeat(buffer, ',', i > 0);
        buffer_add(buffer, "{\"name\":");
        escape_string(escape_json, buffer, column->name);
        buffer_add(buffer, ",\"type\":\"");
        for (const char *letter = type_name(column->type); *letter; letter++)
            buffer_add_byte(buffer, g_ascii_tolower(*letter));
        buffer_add(buffer, column->is_measure ? "\",\"kind\":\"measure\"}" : "\",\"kind\":\"dimension\"}");
    }
    buffer_add_byte(buffer, ']');
}

/* Each row as an array, with commas between. */
static void write_rows(const Output *output, OutputPart part) {
    RowRun run = output_rows(output, part, json_style(output), "[", "]");
    run.between_rows = text_of(",");
    document_add_rows(output->document, run);
}

static void write_relation(const Output *output, OutputPart part) {
    write_columns(part.result, &output->document->frame);
    buffer_add(&output->document->frame, ",\"rows\":[");
    write_rows(output, part);
    buffer_add_byte(&output->document->frame, ']');
}

static void write_totals(const Output *output) {
    OutputPart totals = output_find_part(output, RESULT_TOTALS), count = output_find_part(output, RESULT_TOTAL_ROWS);
    if (totals.result) {
        buffer_add(&output->document->frame, ",\"totals\":");
        write_rows(output, totals);
    }
    if (count.result) {
        char digits[VALUE_TEXT_SIZE];
        Value value = vector_get(&count.batch->columns[0], 0);
        buffer_add(&output->document->frame, ",\"total_rows\":");
        buffer_add_text(&output->document->frame, value_format(&value, output_zone(output), digits));
    }
}

static void write_outputs(const Output *output) {
    bool has_any = false;
    for (size_t i = 0; i < output_part_count(output); i++) {
        OutputPart part = output_part(output, i);
        if (part.result->kind != RESULT_OUTPUT)
            continue;
        buffer_add(&output->document->frame, has_any ? "," : ",\"outputs\":{");
        escape_string(escape_json, &output->document->frame, part.result->name);
        buffer_add(&output->document->frame, ":{");
        write_relation(output, part);
        buffer_add_byte(&output->document->frame, '}');
        has_any = true;
    }
    buffer_repeat(&output->document->frame, '}', has_any);
}

static void write_answer(const Output *output) {
    const Answer *answer = output->answer;
    Buffer *frame = &output->document->frame;
    buffer_add_byte(frame, '{');
    write_relation(output, output_part(output, 0));
    write_totals(output);
    buffer_add(frame, ",\"next\":");
    if (answer->next)
        escape_string(escape_json, frame, answer->next);
    else
        buffer_add(frame, "null");
    if (answer->has_snapshot_changed)
        buffer_add(frame, ",\"snapshot_changed\":true");
    write_outputs(output);
    buffer_add(frame, ",\"timestamp\":");
    escape_string(escape_json, frame, answer->timestamp);
    buffer_add(frame, answer->is_from_store ? ",\"served_by\":\"store\"}" : ",\"served_by\":\"cache\"}");
}

void output_json(const Output *output) {
    write_answer(output);
    buffer_add_byte(&output->document->frame, '\n');
}

void output_json_batch(const Inquiry *inquiry, Document *document) {
    for (size_t i = 0; i < inquiry->count; i++) {
        buffer_add(&document->frame, i ? "," : "{\"results\":[");
        write_answer(&(Output){&inquiry->answers[i], inquiry->calls[i].numbers_as_strings, document});
    }
    buffer_add(&document->frame, "],\"timestamp\":");
    escape_string(escape_json, &document->frame, inquiry->answers->timestamp);
    buffer_add(&document->frame, "}\n");
}

static void write_objects(const Output *output, OutputPart part) {
    if (!part.result)
        return;
    Arena *arena = output->document->arena;
    RowRun run = output_rows(output, part, json_style(output), "{", "}\n");
    Text *keys = ARENA_ARRAY(arena, Text, run.column_count);
    Buffer key = {0};
    LIST_EACH(column, part.result->columns) {
        key.length = 0;
        buffer_add_text(&key, run.before_cells[column_index]);
        escape_string(escape_json, &key, column.name);
        buffer_add_byte(&key, ':');
        keys[column_index] = (Text){arena_copy(arena, key.bytes, key.length), key.length};
    }
    g_free(key.bytes);
    run.before_cells = keys;
    document_add_rows(output->document, run);
}

void output_json_lines(const Output *output) {
    write_objects(output, output_part(output, 0));
    write_objects(output, output_find_part(output, RESULT_TOTALS));
}
