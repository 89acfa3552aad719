#include "datasets/csv/writer.h"

#include <string.h>

static bool is_formula(const char *text) {
    const char first = text[strspn(text, " \t\r\n")];
    return first != '\0' && strchr("=+-@", first);
}

bool tenon_csv_write_text(FILE *file, const char *text) {
    const bool needs_escape = is_formula(text);
    /* Semicolons and tabs are quoted too, because some spreadsheets split on them. */
    if (!needs_escape && !strpbrk(text, "\",;\t\r\n")) return fputs(text, file) != EOF;

    bool ok = fputs(needs_escape ? "\"'" : "\"", file) != EOF;
    for (; ok && *text; text++)
        ok = (*text == '"' ? fputs("\"\"", file) : fputc(*text, file)) != EOF;
    return ok && fputc('"', file) != EOF;
}

char *tenon_csv_encode_field(char *output, tenon_string_view value, char delimiter) {
    size_t length = 0;
    for (; length < value.size; length++) {
        const char byte = value.bytes[length];
        if (byte == delimiter || byte == '"' || byte == '\n' || byte == '\r') break;
        output[length] = byte;
    }
    if (length == value.size) return output + length;

    *output++ = '"';
    for (size_t i = 0; i < value.size; i++)
        if ((*output++ = value.bytes[i]) == '"') *output++ = '"';
    *output++ = '"';
    return output;
}

static const char compressed_extensions[] = "gz,gzip,bgz,bz,bz2,bzip2,xz,lzma,lz,lz4,lzo,zst,zstd,"
                                            "br,z,zz,sz,snappy,deflate,zip,7z,rar,tar,tgz,tbz2,txz";
static const char other_format_extensions[] =
    "parquet,parq,pq,orc,avro,arrow,arrows,feather,ipc,xls,xlsx,xlsm,xlsb,ods,numbers,json,jsonl,"
    "ndjson,geojson,xml,html,htm,yaml,yml,toml,md,tex,sql,db,sqlite,sqlite3,duckdb,mdb,accdb,dbf,"
    "h5,hdf,hdf5,nc,npy,npz,pkl,pickle,rds,rda,rdata,mat,sav,dta,sas7bdat,pdf,doc,docx,png,svg";

/* `extensions` are separated by commas. */
static bool has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    return dot && tenon_list_contains(extensions, tenon_make_view(dot + 1));
}

char tenon_csv_get_implied_delimiter(const char *path) {
    if (has_extension(path, "tsv,tab")) return '\t';
    if (has_extension(path, "psv")) return '|';
    return has_extension(path, "csv") ? ',' : 0;
}

bool tenon_csv_check_output_path(const char *path, bool is_comma_only, tenon_error *error) {
    const char delimiter = tenon_csv_get_implied_delimiter(path);
    const bool is_other_delimiter = is_comma_only && delimiter && delimiter != ',';
    const bool is_compressed = has_extension(path, compressed_extensions);
    if (!is_compressed && !is_other_delimiter && !has_extension(path, other_format_extensions))
        return true;
    return tenon_error_set(error,
                           "cannot write %s: the extension %s implies %s, but the output is plain "
                           "CSV; give a name that ends in .csv, and %s that file",
                           path, strrchr(path, '.'),
                           is_compressed ? "compression or an archive" : "another format",
                           is_compressed ? "compress" : "convert");
}
