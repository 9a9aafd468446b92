#include "privet/curator/release.h"

#include <memory>
#include <optional>
#include <utility>

#include "privet/stats/description.h"
#include "privet/stats/run.h"

namespace privet::curator {

Job release_job(const data::Dataset& dataset, const stats::Request& request,
                const Spending& spending, int threads) {
  struct State {
    ledger::Terms terms;
    std::optional<stats::Plan> plan;
    std::optional<stats::Run> run;
  };
  const auto state = std::make_shared<State>();
  Job job;
  job.summary = request.summary();
  job.details = stats::details_of(dataset, request);
  job.plan = [state, &dataset, request](const ledger::Terms& terms) {
    if (!state->plan || state->terms != terms) {
      state->terms = terms;
      state->plan.emplace(dataset, request, terms);
    }
    return state->plan->stages();
  };
  job.preview = [state] { return stats::preview(*state->plan); };
  job.read = [state, &dataset, threads, seed = spending.insecure_seed] {
    if (seed && stats::cluster::cluster_of(dataset) != nullptr) {
      throw InputError(
          "--insecure-seed cannot make a run on Spark repeat, since rows arrive in no fixed order "
          "there. Leave it out, or use a source on this machine.");
    }
    // Which rows are kept depends on the order in which threads deliver them, so a run that must
    // repeat has one thread. Its seed is not the noise's.
    state->run.emplace(*state->plan, seed ? 1 : threads,
                       seed ? random::BitSource::insecure(~*seed) : random::BitSource::secure());
  };
  job.draw = [state](ledger::Charge& charge) {
    Answer answer{std::move(*state->run).draw(charge), {}};
    state->run.reset();
    return answer;
  };
  return job;
}

Json release(const data::Dataset& dataset, const stats::Request& request,
             const Spending& spending) {
  return spend(dataset, spending, release_job(dataset, request, spending)).json;
}

}  // namespace privet::curator
