#include "privet/curator/evaluate.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>
#include <utility>

#include "privet/train/scores.h"
#include "privet/train/stages.h"

namespace privet::curator {
namespace {

// A model is public, so its hash may stand for it in the ledger.
std::string digest_of(const train::Model& model) {
  const std::string bytes = train::model_bytes(model);
  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString({digest.data(), digest.size()});
}

Json heading(const train::Model& model, const data::Filter& filter) {
  return {
      {"kind", "evaluate"}, {"target", model.encoding.target.column}, {"where", filter.texts()}};
}

Json exact(const train::Model& model, const data::Dataset& dataset, const data::Filter& filter) {
  ThreadPool pool;
  const auto examples = train::Examples::labelled(dataset, model.encoding, filter, pool);
  if (examples.rows() == 0) {
    throw InputError("there is nothing to score: no row {}has a value in '{}'",
                     filter.conditions.empty() ? "" : "that passes --where ",
                     model.encoding.target.column);
  }
  Json answer = {{"private", false}, {"publishable", false}};
  answer.update(heading(model, filter));
  answer["rows"] = examples.rows();
  answer.update(train::exact_scores(model, examples, pool));
  return answer;
}

Json charged(const train::Model& model, const data::Dataset& dataset, const data::Filter& filter,
             const EvaluateRequest& request) {
  const Budget budget{request.epsilon.value(), {}};
  Json head = heading(model, filter);
  head["model_sha256"] = digest_of(model);
  // Scores hide the rows that are scored. What the model itself gives away is its own matter.
  head["model_private"] = parse_json(model.statement, "statement").at("private");
  head.update(to_json(budget));
  head["neighbours"] = to_text(dataset.neighbours);
  head["privacy_unit"] = dataset.privacy_unit;
  ThreadPool pool;
  std::optional<train::Examples> examples;

  Job job;
  job.summary = "scores of a model of " + model.encoding.target.column;
  job.details = head;
  job.details["declarations"] =
      data::declarations_json(dataset, train::columns_read(model.encoding, filter));
  job.plan = [&](const ledger::Terms& terms) {
    return ledger::Stages{train::pure_stage("scores", budget.epsilon, terms, [&](const auto& own) {
      return train::score_events(model.encoding, own, dataset.neighbours);
    })};
  };
  job.preview = [&] {
    head.update(train::unknown_scores(model.encoding));
    return head;
  };
  job.read = [&] { examples = train::Examples::labelled(dataset, model.encoding, filter, pool); };
  job.draw = [&](ledger::Charge& charge) {
    head.update(
        train::noisy_scores(model, *examples, dataset.neighbours, charge.open_stage(0), pool));
    return Answer{head, {}};
  };
  return spend(dataset, request.spending, job).json;
}

}  // namespace

EvaluateRequest EvaluateRequest::from(const Options& options) {
  EvaluateRequest request{options.all("where"), {}, Spending::from(options)};
  if (const auto budget = options.budget()) request.epsilon = budget->epsilon;
  for (const char* flag : {"delta", "name", "note", "dry-run", "insecure-seed", "resume"}) {
    if (!request.epsilon && options.has(flag)) {
      throw InputError("--{} is for charged scores: give --epsilon too, or leave it out", flag);
    }
  }
  return request;
}

Json evaluate(const train::Model& model, const data::Dataset& dataset,
              const EvaluateRequest& request) {
  const data::Dataset recoded = train::declared_as(dataset, model.encoding);
  const data::Filter filter = data::parse_filter(recoded, request.where);
  return request.epsilon ? charged(model, recoded, filter, request) : exact(model, recoded, filter);
}

}  // namespace privet::curator
