// Releases the mean age by sex of a dataset that has a ledger: mean_age visits.toml
#include <privet/base/errors.h>
#include <privet/curator/release.h>
#include <privet/formats/open.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) throw privet::InputError("name a dataset file");
  const privet::data::Dataset visits = privet::formats::open_dataset(argv[1]);

  privet::Options options;  // The words of the command line.
  options.add("statistic", "mean");
  options.add("column", "age");
  options.add("by", "sex");
  options.add("epsilon", "0.5");
  const privet::Json answer =
      privet::curator::release(visits, privet::stats::Request::from(visits, options), {});

  for (const auto& row : answer.at("rows")) {
    std::cout << row.at("key").at("sex") << ' ' << row.at("value") << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
