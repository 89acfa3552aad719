/* The key of a full join on key names, which takes each row from one of two tables. */
#include "arrow/cast.h"
#include "gather/gather.h"

bool tn_concatenate_keys(tn_builder *builder, const tn_selection *selection,
                         const tn_selected_column *selected, tn_source *source) {
    const tenon_table *tables[] = {selection->tables[selected->table_indices[0]],
                                   selection->tables[selected->table_indices[1]]};
    size_t count = tables[0]->chunk_count + tables[1]->chunk_count;
    tn_array *chunks =
        tn_builder_allocate(builder, count * (2 * sizeof *chunks + sizeof(struct ArrowArray)));
    if (!chunks) return false;
    tn_array *dictionaries = chunks + count;
    struct ArrowArray *arrays = (struct ArrowArray *)(dictionaries + count);
    const tn_column *to = &selected->column;
    for (size_t part = 0; part < 2; part++) {
        const tn_column *from = selected->from[part];
        for (size_t chunk = 0; chunk < tables[part]->chunk_count; chunk++) {
            size_t i = source->chunk_count++;
            chunks[i] = from->chunks[chunk];
            if (tn_is_same_type(from, to)) continue;
            if (!tn_poll_job(builder->job)) return false;
            tn_span span = {0, chunks[i].length};
            if (!tn_cast_array(builder, from, chunk, span, to, &arrays[i])) return false;
            chunks[i] = tn_wrap_array(&arrays[i], to->type);
            if (!to->type.index_bytes) continue;
            dictionaries[i] = tn_wrap_array(arrays[i].dictionary, tn_get_value_type(to->type));
            chunks[i].dictionary = &dictionaries[i];
        }
    }
    source->column.chunks = chunks;
    return true;
}
