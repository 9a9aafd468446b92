// Whole records of a CSV file, which one thread parses.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "privet/data/arrow_abi.h"
#include "privet/formats/csv_header.h"
#include "privet/formats/csv_marks.h"

namespace privet::formats {

struct CsvFile {
  std::filesystem::path path;
  std::string encoding;
  CsvHeader header;
  std::vector<int> wanted;  // The header's index of each field asked for.

  // "line 12 of 'visits.csv'", for an offset in the file's text. Reads the file again up to there,
  // so that a scan that goes well need not count lines.
  std::string place(std::uint64_t offset) const;
};

struct CsvBlock {
  std::shared_ptr<const CsvFile> file;
  std::string text;
  std::vector<Marks> marks;
  std::uint64_t offset = 0;  // In the file's text.

  // The wanted cells of the rows that are not empty, as text columns.
  void parse(ArrowArrayStream* out) const;
  std::string place(std::int64_t row) const;
};

}  // namespace privet::formats
