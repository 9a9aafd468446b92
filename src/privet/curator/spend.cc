#include "privet/curator/spend.h"

#include <absl/strings/match.h>

#include <limits>
#include <utility>

#include "privet/base/interruption.h"
#include "privet/base/json_objects.h"
#include "privet/curator/budget.h"
#include "privet/curator/earlier_entry.h"
#include "privet/data/dataset.h"
#include "privet/data/source.h"

namespace privet::curator {
namespace {

constexpr std::size_t kMaxNameBytes = 200;
constexpr std::size_t kMaxNoteBytes = 10'000;

void require_usable(const Spending& spending) {
  if (spending.name && (spending.name->empty() || spending.name->size() > kMaxNameBytes ||
                        entry_number(*spending.name))) {
    throw InputError(
        "--name must have 1 to {} bytes and must not be a whole number, which 'show' would take "
        "for an entry's number",
        kMaxNameBytes);
  }
  if (spending.note && spending.note->size() > kMaxNoteBytes) {
    throw InputError("--note must have at most {} bytes", kMaxNoteBytes);
  }
}

ledger::Ledger open_ledger(const data::Dataset& dataset) {
  ledger::Ledger ledger = ledger::Ledger::open(dataset.ledger);
  const ledger::Settings& fixed = ledger.settings();
  if (!absl::EqualsIgnoreCase(fixed.privacy_unit, dataset.privacy_unit) ||
      fixed.neighbours != dataset.neighbours) {
    throw InputError(
        "the ledger '{}' was made for privacy_unit = \"{}\" and neighbours = \"{}\", but the "
        "dataset file says \"{}\" and \"{}\". Epsilons for different units or relations do not "
        "add up, so change the dataset file back.",
        dataset.ledger.string(), fixed.privacy_unit, to_text(fixed.neighbours),
        dataset.privacy_unit, to_text(dataset.neighbours));
  }
  return ledger;
}

// `answer` with the keys of `stamp` in front, and the same for each release of a plan.
Json stamped(const Json& stamp, Json answer) {
  Json result = object_with_room(stamp.size() + answer.size());
  result.update(stamp);
  for (auto&& [key, value] : answer.items()) {
    if (!stamp.contains(key)) result[key] = std::move(value);
  }
  if (result.contains("releases")) {
    for (Json& release : result["releases"]) release = stamped(stamp, std::move(release));
  }
  return result;
}

Answer preview(const ledger::Filter* filter, const Job& job) {
  const ledger::Stages stages = job.plan(filter != nullptr ? filter->terms() : ledger::Terms{});
  const bool is_private = (filter == nullptr || filter->settings.is_private()) &&
                          !ledger::total_of(stages).epsilon.is_infinite();
  return {stamped({{"dry_run", true}, {"private", is_private}}, job.preview()), {}};
}

Answer replay(const ledger::Ledger& ledger, const ledger::Entry& entry) {
  Answer answer = stored_answer(ledger, entry);
  answer.json["replayed"] = true;
  return answer;
}

std::string unanswered(const ledger::Entry& entry) {
  return fmt::format(
      "Entry {} is paid for and has no answer yet: run the same command with --resume to get it at "
      "no further cost.",
      entry.number);
}

// Of what the job reads, so that declaring another column of a frame does not stop a replay.
std::string fingerprint_for(const data::Dataset& dataset, const Job& job) {
  if (!dataset.source) return "";
  std::vector<std::string> columns;
  if (dataset.has_people()) columns.push_back(dataset.privacy_unit);
  const Json used =
      job.details.contains("declarations") ? job.details["declarations"]["columns"] : Json();
  for (const auto& column : used.items()) {
    if (!column.value().contains("from")) columns.push_back(column.key());
  }
  return dataset.source->fingerprint_of(columns, data::RowOrder::kAny);
}

Answer draw_and_store(const ledger::Ledger& ledger, ledger::Charge charge, const Job& job) {
  const ledger::Entry& entry = charge.entry();
  try {
    Answer answer = job.draw(charge);
    answer.json = stamped({{"entry", entry.number}, {"private", charge.is_private()}},
                          std::move(answer.json));
    if (charge.store({json_text(answer.json), answer.attachment}, answer.unmarked_steps)) {
      return answer;
    }
  } catch (const ledger::StorageError& error) {
    throw ledger::StorageError("{} {}", error.what(), unanswered(entry));
  } catch (const Interrupted&) {
    throw Interrupted("{}", unanswered(entry));
  }
  return replay(ledger, entry);
}

// The earlier entry, if any. Throws InputError if it is another request, or a resume has none.
std::optional<ledger::Entry> same_request(const ledger::Ledger& ledger,
                                          const ledger::Request& request, bool resume,
                                          const Job& job) {
  auto entry = resume && job.entry_identity ? ledger.by_identity(*job.entry_identity)
                                            : earlier_entry(ledger, request, resume);
  if (!entry && resume) {
    throw InputError(
        "this ledger has no such request to resume. Nothing was charged. Give the flags and the "
        "ledger of the interrupted run, or leave out --resume to start and pay for a new one.");
  }
  if (entry && entry->request.details != request.details) {
    throw InputError(
        "entry {} is another request ({}), or the declarations that it used have changed. Nothing "
        "was charged. {}",
        entry->number, entry->request.summary,
        resume ? "Resume it with the flags and the dataset file that it began with."
               : "Choose a new --name, or see the earlier answer with 'privet show'.");
  }
  return entry;
}

Answer repeat(const ledger::Ledger& ledger, const ledger::Request& request, const Job& job,
              const ledger::Entry& entry) {
  const auto& before = entry.request.source_fingerprint;
  // Only a resume finds an entry without a name. Unless a run's own checkpoint points to it, it may
  // be last month's, and nothing tells whether the source is still the same.
  if (!entry.request.name && !job.entry_identity) {
    throw InputError(
        "there is nothing to resume: the last such request, entry {0}, has its answer. Nothing was "
        "charged. {1} with 'privet show' and entry {0}, or leave out --resume to pay for one on "
        "today's data.",
        entry.number, entry.progress ? "Write its model to any --out" : "See that answer");
  }
  if (before && request.source_fingerprint && before != request.source_fingerprint) {
    throw InputError(
        "the source has changed since entry {0} was answered under this name. Nothing was charged. "
        "See that answer with 'privet show' and entry {0}, or choose a new --name to pay for one "
        "on today's data.",
        entry.number);
  }
  return replay(ledger, entry);
}

Answer spend(ledger::Ledger& ledger, const ledger::Request& request, const Spending& spending,
             const Job& job) {
  const auto look_up = [&] { return same_request(ledger, request, spending.resume, job); };
  std::optional<ledger::Entry> entry = look_up();
  if (entry && entry->answered) return repeat(ledger, request, job, *entry);
  ledger::Stages stages = job.plan(ledger.filter().terms());
  std::optional<ledger::Quote> quote;
  try {
    if (!entry) quote = ledger.quote(std::move(stages));
  } catch (const BudgetExceeded&) {
    // What was left may just have gone to this same request, in another process.
    entry = look_up();
    if (!entry) throw;
    if (entry->answered) return repeat(ledger, request, job, *entry);
  }
  job.read();
  stop_if_asked();
  if (quote) {
    if (auto charge = ledger.charge(request, std::move(*quote), spending.insecure_seed)) {
      return draw_and_store(ledger, std::move(*charge), job);
    }
    entry = look_up();  // Another process took the name meanwhile.
    if (entry->answered) return repeat(ledger, request, job, *entry);
  }
  if (entry->progress && !spending.resume) {
    throw InputError(
        "entry {} has this name and is not finished. Nothing was charged. If it is not still "
        "running, add --resume to go on from its checkpoint.",
        entry->number);
  }
  const auto fingerprint = entry->request.name ? request.source_fingerprint : std::nullopt;
  return draw_and_store(ledger, ledger.resume(entry->number, spending.insecure_seed, fingerprint),
                        job);
}

}  // namespace

Spending Spending::from(const Options& options) {
  return {.name = options.text("name"),
          .note = options.text("note"),
          .insecure_seed =
              options.integer("insecure-seed", 0, std::numeric_limits<std::int64_t>::max()),
          .dry_run = options.has("dry-run"),
          .resume = options.has("resume")};
}

Answer spend(const data::Dataset& dataset, const Spending& spending, const Job& job) {
  require_usable(spending);
  if (spending.dry_run) {
    if (!std::filesystem::exists(dataset.ledger)) return preview(nullptr, job);
    const ledger::Ledger ledger = open_ledger(dataset);
    return preview(&ledger.filter(), job);
  }
  ledger::Ledger ledger = open_ledger(dataset);
  ledger::Request request{job.summary, json_text(job.details), spending.name, spending.note, {}};
  // A resume that gives no name may still take up an entry that has one.
  if (spending.name || spending.resume) request.source_fingerprint = fingerprint_for(dataset, job);
  return spend(ledger, request, spending, job);
}

Answer spend(ledger::Ledger& ledger, const Spending& spending, const Job& job) {
  if (spending.dry_run) return preview(&ledger.filter(), job);
  return spend(ledger, {job.summary, json_text(job.details), {}, spending.note, {}}, spending, job);
}

}  // namespace privet::curator
