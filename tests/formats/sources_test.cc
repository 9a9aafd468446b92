#include <cmath>
#include <numeric>

#include "formats/files.h"
#include "privet/data/table.h"
#include "privet/formats/parquet_writer.h"

namespace privet::formats {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;
using testing::rows_of;

using Sources = Files;

TEST_F(Sources, APersonIsOneAcrossFilesAndNoFileIsReadTwice) {
  folder_.write("a1.csv", "id,x\n7,1\n07,2\n");
  folder_.write("a2.csv", gzipped("x;ID\n3;7\n"));
  folder_.write("b [1].parquet", parquet_bytes({{"x", std::vector<double>{4, NAN}},
                                                {"id", std::vector<std::int64_t>{8, 7}}}));
  std::filesystem::create_symlink(folder_.path() / "a1.csv", folder_.path() / "a3.csv");
  const auto dataset = open(
      "source = ['a*.csv', 'b [1].parquet', './a2.csv']\nprivacy_unit = 'id'\ncolumns.x.type = "
      "'number'");
  EXPECT_THAT(rows_of(dataset), ElementsAre("0:1", "1:2", "0:3", "2:4", "0:-"));
}

// Threads open small files side by side, and share the batches of a large row group.
TEST_F(Sources, KeepTheirOrderAndTheirFirstErrorOnAnyNumberOfThreads) {
  constexpr std::size_t kSmall = 30;
  std::vector<double> values(140'000);
  std::iota(values.begin(), values.end(), kSmall);
  const auto write = [&](std::size_t file, const std::string& cells) {
    folder_.write(fmt::format("a{:02}.csv", file), "x\n" + cells);
  };
  for (std::size_t file = 0; file < kSmall; ++file) write(file, std::to_string(file));
  folder_.write("b.parquet", parquet_bytes({{"x", values}}));
  const auto dataset = open(
      "source = ['a*.csv', 'b.parquet']\nprivacy_unit = 'row'\n"
      "columns.x = { type = 'number', required = true }");
  const Words rows = rows_of(dataset, {}, 5);
  ASSERT_EQ(rows.size(), kSmall + values.size());
  for (std::size_t row = 0; row < rows.size(); ++row) ASSERT_EQ(rows[row], std::to_string(row));

  const auto expect_first = [&](const char* place) {
    for (const int threads : {1, 5}) {
      EXPECT_THAT(refusal([&] { rows_of(dataset, {"x < 0"}, threads); }), HasSubstr(place));
    }
  };
  values[65'000] = values[65'536] = values[100'000] = NAN;
  folder_.write("b.parquet", parquet_bytes({{"x", values}}));
  expect_first("row 65001 of");
  write(20, "1\nNA\n");
  folder_.write("a21.csv", "PK\x03\x04");
  expect_first("a20.csv");
}

TEST_F(Sources, AreNotTouchedUntilTheyAreRead) {
  for (const char* source : {"absent.csv", "absent*.csv"}) {
    const auto dataset = open(fmt::format("source = '{}'\nprivacy_unit = 'row'", source));
    EXPECT_THAT(refusal([&] { rows_of(dataset); }), HasSubstr("No such file"));
  }
  EXPECT_THAT(refusal([&] { rows_of(open("source = '.'\nprivacy_unit = 'row'")); }),
              HasSubstr("glob"));
}

TEST_F(Sources, AreSafeFromOutputs) {
  folder_.write("a.csv", "x\n1\n");
  folder_.write("keys.txt", "1\n");
  std::filesystem::create_hard_link(folder_.path() / "a.csv", folder_.path() / "link.txt");
  const auto dataset =
      open("source = './*.csv'\nprivacy_unit = 'row'\ncolumns.x.categories_file = 'keys.txt'");
  for (const char* name : {"a.csv", "link.txt", "keys.txt", "t.toml", "./t.ledger"}) {
    EXPECT_THAT(refusal([&] { require_not_part_of(dataset, folder_.path() / name); }),
                HasSubstr("overwrite"));
  }
  EXPECT_THAT(refusal([&] { require_not_part_of(dataset, folder_.path() / "new.csv"); }),
              HasSubstr("read as data"));
  EXPECT_NO_THROW(require_not_part_of(dataset, folder_.path() / "out" / "new.csv"));
}

TEST_F(Sources, FingerprintsFollowTheBytes) {
  const auto dataset = open("source = '*.csv'\nprivacy_unit = 'row'");
  const std::string filler(600'000, 'x');
  folder_.write("a.csv", filler + "1" + filler);
  const std::string first = fingerprint(dataset);
  folder_.write("a.csv", filler + "2" + filler);
  EXPECT_NE(fingerprint(dataset), first);
  folder_.write("a.csv", filler + "1" + filler);
  EXPECT_EQ(fingerprint(dataset), first);
  folder_.write("b.csv", "");
  EXPECT_NE(fingerprint(dataset), first);
}

TEST_F(Sources, AForeignFileNeedsOnlyTheColumnsAskedFor) {
  const auto stored = data::parse_declarations(
      "privacy_unit = 'id'\nheader = ['id', 'x', 'y']\n[columns]\nx.bounds = [0, 9]\ny.bounds = "
      "[0, 1]");
  for (const char* bytes : {"note;x\na;70\n", "1,70,0\n"}) {
    ThreadPool pool(1);
    double value = 0;
    scan(open_rows(stored, folder_.write("new.csv", bytes)), {{"x"}, {}, false}, pool,
         [&](int, const data::Batch& batch) { value = batch.numbers(0)[0]; });
    EXPECT_EQ(value, 9);
  }
}

class Arrays : public Files {
 protected:
  static std::string npy(const std::string& type, const std::string& shape,
                         const std::string& bytes, const char* fortran = "False") {
    const std::string header = fmt::format(
        "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type, fortran, shape);
    return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + bytes;
  }

  Words read(const std::string& bytes, const std::string& image = "shape = [1, 2, 2]") const {
    folder_.write("image", bytes);
    folder_.write("label", gzipped("\0\0\x08\x01\0\0\0\x02\x01\0"s));
    return rows_of(
        open("privacy_unit = 'row'\nsource = { image = 'image', label = 'label' }\n"
             "[columns]\nlabel.categories = [0, 1]\nimage = {" +
             image + "}"));
  }
  std::string refused(const std::string& bytes) const {
    return refusal([&] { read(bytes); });
  }

  const std::string pixels_ = "\1\2\3\4\5\6\7\xFF";
  const std::string idx_ = "\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x02"s + pixels_;
};

TEST_F(Arrays, EveryStorageGivesTheSameRows) {
  std::string big_endian;
  std::string floats;
  for (const unsigned char pixel : pixels_) {
    big_endian += {'\0', static_cast<char>(pixel)};
    const float value = pixel;
    floats.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  for (const std::string& bytes :
       {idx_, gzipped(idx_), npy("|u1", "2, 4", pixels_), npy(">i2", "2, 2, 2", big_endian),
        gzipped(npy("<f4", "2, 1, 2, 2", floats)),
        npy("|u1", "2, 2, 2", "\1\5\3\7\2\6\4\xFF", "True")}) {
    EXPECT_THAT(read(bytes), ElementsAre("1|1 2 3 4", "0|5 6 7 255"));
  }
}

TEST_F(Arrays, AreClampedAlsoToBoundsThatTheirTypeCannotHold) {
  EXPECT_THAT(read(idx_, "shape = [4], bounds = [2, 6]"), ElementsAre("1|2 2 3 4", "0|5 6 6 6"));
  EXPECT_THAT(read(idx_, "shape = [4], bounds = [-1, 2.5]"),
              ElementsAre("1|1 2 2.5 2.5", "0|2.5 2.5 2.5 2.5"));
}

TEST_F(Arrays, HeadersThatLieAreRefused) {
  for (const std::string& bytes :
       {npy("|u1", "9223372036854775807, 4", pixels_), npy("|u1", "2, 4", "\1"),
        gzipped(npy("|u1", "4000000000, 4", pixels_)), gzipped(npy("|u1", "2, 4", "\1")),
        idx_.substr(0, 6)}) {
    EXPECT_THAT(refused(bytes), HasSubstr("shorter than its header"));
  }
  EXPECT_THAT(refused(idx_ + "x"), HasSubstr("longer than its header"));
  EXPECT_THAT(refused(gzipped(idx_ + "x")), HasSubstr("longer than its header"));
  EXPECT_THAT(refused(npy("|u1", "2, 99999999999, 99999999999", "")),
              HasSubstr("must hold from 1"));
  EXPECT_THAT(refused(npy("|u1", "-2, 4", "")), HasSubstr("no array of rows"));
  EXPECT_THAT(refused(npy("|O", "2, 4", pixels_)), HasSubstr("astype"));
  EXPECT_THAT(refused(npy("|u1", "1, 4", "abcd")), HasSubstr("number of rows"));
  EXPECT_THAT(refused(npy("|u1", "2, 3", "abcdef")), HasSubstr("`shape`"));
  EXPECT_THAT(refusal([&] { read(npy("|u1", "2, 3, 2", "abcdefabcdef"), "shape = [2, 3]"); }),
              HasSubstr("transpose"));
}

}  // namespace
}  // namespace privet::formats
