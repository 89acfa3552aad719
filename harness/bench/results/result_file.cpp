#include "harness/bench/results/result_file.h"

#include "datasets/csv/writer.h"

#include <filesystem>
#include <sys/file.h>
#include <system_error>

ResultFile::ResultFile(std::string path, bool resume)
    : path_(std::move(path)), is_new_(!resume || !std::filesystem::exists(path_)),
      file_(fopen(path_.c_str(), is_new_ ? "wx" : "a"), fclose) {
    if (!file_ && errno == EEXIST)
        throw std::runtime_error(
            path_ + " already exists; give --csv a new name, or --resume to finish it");
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
    if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw std::runtime_error("another run is still writing " + path_);
}

ResultFile::~ResultFile() {
    if (is_new_ && is_empty_) remove(path_.c_str());
}

void ResultFile::truncate(size_t bytes) {
    std::filesystem::resize_file(path_, bytes);
    is_empty_ = bytes == 0;
}

void ResultFile::append_row(const CsvFields &row) {
    const Strings columns = list_columns();
    Strings fields;
    for (const std::string &column : columns) fields.push_back(row.at(column));
    const auto write_line = [&](const Strings &line) {
        for (size_t i = 0; i < line.size(); i++) {
            tenon_csv_write_text(file_.get(), line[i].c_str());
            fputc(i + 1 < line.size() ? ',' : '\n', file_.get());
        }
    };
    if (is_empty_) write_line(columns);
    write_line(fields);
    if (fflush(file_.get()) != 0 || ferror(file_.get()))
        throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
    is_empty_ = false;
}
