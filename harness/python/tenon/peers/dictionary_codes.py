"""Passes dictionary columns to engines as integer codes, as their own enum types store them."""

import pyarrow as pa
import pyarrow.compute as pc

from tenon.peers.query import Query

Dictionaries = dict[str, pa.Array]


def encode_columns(
    left: pa.Table, right: pa.Table, query: Query
) -> tuple[pa.Table, pa.Table, Dictionaries]:
    """Unifies the dictionaries of key pairs, and decodes columns in any other comparison."""
    columns = {name: table[name] for table in (left, right) for name in table.schema.names}
    arrays = {
        name: column.combine_chunks() if column.num_chunks != 1 else column.chunk(0)
        for name, column in columns.items()
        if pa.types.is_dictionary(column.type)
    }
    encoded = {name: array for name, array in arrays.items() if name not in query.compared_columns}
    references = [name for term in query.get_terms() for name in (term.left, term.right)]
    for key in query.keys:
        pair = key.left, key.right
        if all(name in arrays and references.count(name) == 1 for name in pair):
            encoded |= zip(pair, _unify_dictionaries(*map(arrays.get, pair)), strict=True)
    columns |= {
        name: array.dictionary_decode() for name, array in arrays.items() if name not in encoded
    }
    columns |= {name: _to_smallest_codes(array) for name, array in encoded.items()}
    left, right = (pa.table({n: columns[n] for n in t.schema.names}) for t in (left, right))
    return left, right, {name: array.dictionary for name, array in encoded.items()}


def decode_columns(result: pa.Table, dictionaries: Dictionaries) -> pa.Table:
    for index, name in enumerate(result.schema.names):
        if name in dictionaries:
            codes = result[name].cast(pa.int32()).combine_chunks()
            array = pa.DictionaryArray.from_arrays(codes, dictionaries[name])
            result = result.set_column(index, name, array)
    return result


def _unify_dictionaries(*arrays: pa.DictionaryArray) -> list[pa.DictionaryArray]:
    values = pa.chunked_array([array.dictionary for array in arrays]).unique().drop_null()
    codes = (pc.index_in(array.dictionary, values).take(array.indices) for array in arrays)
    return [pa.DictionaryArray.from_arrays(indices, values) for indices in codes]


def _to_smallest_codes(array: pa.DictionaryArray) -> pa.Array:
    types = (pa.uint8(), pa.uint16(), pa.uint32())
    return array.indices.cast(next(t for t in types if len(array.dictionary) <= 2**t.bit_width))
