#include "agent/top/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spillway::top {
namespace {

constexpr std::array kFields{&Counters::offered,    &Counters::kept,       &Counters::shed,
                             &Counters::lost,       &Counters::read_bytes, &Counters::written_bytes,
                             &Counters::operations, &Counters::errors,     &Counters::variance,
                             &Counters::samples};

// A total falls when a part of it has expired, which is no activity.
Counters rates_between(const Counters& before, const Counters& after, double seconds) {
  Counters rates;
  for (const auto field : kFields) {
    rates.*field = std::max(after.*field - before.*field, 0.0) / seconds;
  }
  // Intervals are sampled independently, so their variances add; and Var(x / t) = Var(x) / t².
  rates.variance /= seconds;
  return rates;
}

Row row_of_calls(const Subject& subject, const Counters& rates) {
  return {subject, rates, rates.offered > 0 ? std::min(rates.shed / rates.offered, 1.0) : 0};
}

std::map<Subject, Counters> add_up(const std::vector<Entry>& entries) {
  std::map<Subject, Counters> totals;
  for (const Entry& entry : entries) totals[entry.subject] += entry.totals;
  return totals;
}

}  // namespace

Counters& Counters::operator+=(const Counters& more) {
  for (const auto field : kFields) this->*field += more.*field;
  return *this;
}

void Model::add(const Sample& sample) {
  std::array<Totals, kTabCount> totals;
  totals[kPrograms] = add_up(sample.programs);
  totals[kFiles] = add_up(sample.files);
  totals[kConnections] = add_up(sample.connections);

  if (!history_.empty()) {
    const double seconds = sample.status.uptime_seconds - status_.uptime_seconds;
    if (!(seconds > 0)) return;
    overall_ = row_of_calls({}, rates_between(status_.calls, sample.status.calls, seconds));
    derive_rows(totals, seconds);
    const double missed = std::clamp<double>(std::round(seconds) - 1, 0, kHistorySeconds);
    history_.resize(history_.size() + static_cast<std::size_t>(missed));
  }
  history_.push_back({sample.status.used_cores, sample.status.set_point_cores});
  while (history_.size() > kHistorySeconds) history_.pop_front();
  status_ = sample.status;
  totals_ = std::move(totals);
}

void Model::derive_rows(const std::array<Totals, kTabCount>& totals, double seconds) {
  rows_ = {};
  Totals containers;
  std::map<Subject, double> drop_probabilities;
  // A subject that the last sample lacked has done all its work since, so it starts from zero.
  for (const auto& [subject, now] : totals[kPrograms]) {
    const Row row = row_of_calls(subject, rates_between(totals_[kPrograms][subject], now, seconds));
    containers[{.container_id = subject.container_id}] += row.rates;
    drop_probabilities[subject] = row.drop_probability;
    rows_[kPrograms].push_back(row);
  }
  for (const auto& [subject, rates] : containers) {
    rows_[kContainers].push_back(row_of_calls(subject, rates));
  }
  for (const Tab tab : {kFiles, kConnections}) {
    for (const auto& [subject, now] : totals[tab]) {
      rows_[tab].push_back({subject, rates_between(totals_[tab][subject], now, seconds),
                            drop_probabilities[{subject.program, subject.container_id}]});
    }
  }
}

}  // namespace spillway::top
