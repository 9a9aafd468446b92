#include "privet/audit/scores.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "privet/data/scan.h"

namespace privet::audit {

data::Dataset score_declarations() {
  return data::parse_declarations(R"(
    privacy_unit = "row"
    [columns]
    score = { type = "number", required = true }
    member = { categories = [0, 1], aliases = { false = 0, true = 1 }, required = true })");
}

std::vector<Scored> read_scores(const data::Dataset& dataset) {
  std::vector<Scored> records;
  std::mutex mutex;
  ThreadPool pool;
  data::scan(dataset, {{"score", "member"}, {}, false}, pool, [&](int, const data::Batch& batch) {
    const data::Numbers scores = batch.numbers(0);
    const data::Codes codes = batch.codes(1);
    const std::scoped_lock lock(mutex);
    if (records.size() + batch.rows > kMaxScores) {
      throw InputError("an audit takes at most {} scores; give it a random sample", kMaxScores);
    }
    for (std::size_t row = 0; row < batch.rows; ++row) {
      records.push_back({scores[row], codes[row] == 1});
    }
  });
  return records;
}

Findings audit_scores(std::vector<Scored> records, const Claim& claim) {
  rank(records);
  for (auto tie = records.begin(); tie != records.end();) {
    const auto end = std::find_if(tie + 1, records.end(),
                                  [&](const Scored& next) { return next.score != tie->score; });
    if (end - tie > 1) std::partition(tie, end, std::mem_fn(&Scored::member));
    tie = end;
  }
  std::vector<double> scores(records.size());
  std::vector<bool> members(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    scores[i] = records[i].score;
    members[i] = records[i].member;
  }
  records = std::vector<Scored>();
  // The seed hides nothing, but it must not be fixed: tied records are sorted by membership, so one
  // shuffle for all files of a size would favour the members in all of them, or in none.
  random::BitSource bits = random::BitSource::insecure(std::hash<std::vector<bool>>()(members));
  Findings findings = assess({&scores, 1}, members, claim, bits);
  findings.weigh_alone();
  return findings;
}

}  // namespace privet::audit
