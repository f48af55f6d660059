#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace spillway::top {

enum Tab : std::size_t { kPrograms, kContainers, kFiles, kConnections, kTabCount };

// What a row is about. The fields that its tab does not use are empty.
struct Subject {
  std::string program{};
  std::string container_id{};
  std::string target{};  // a path or an endpoint
  std::string direction{};

  auto operator<=>(const Subject&) const = default;
};

// Totals in a Sample, and amounts per second in a Row.
struct Counters {
  double offered = 0;
  double kept = 0;
  double shed = 0;
  double lost = 0;
  double read_bytes = 0;
  double written_bytes = 0;
  double operations = 0;
  double errors = 0;
  double variance = 0;  // of bytes(), where that is an estimate
  double samples = 0;

  double bytes() const { return read_bytes + written_bytes; }
  Counters& operator+=(const Counters& more);
};

struct Status {
  std::string scope;
  std::string shedding;
  std::string policy;
  double set_point_cores = 0;
  double used_cores = 0;
  double uptime_seconds = 0;
  bool saturated = false;
  Counters calls;
};

struct Entry {
  Subject subject;
  Counters totals;
};

// Entries with the same subject add up.
struct Sample {
  Status status;
  std::vector<Entry> programs;
  std::vector<Entry> files;
  std::vector<Entry> connections;
};

struct Row {
  Subject subject;
  Counters rates;
  double drop_probability = 0;  // for a file or a connection, that of its program
};

struct CpuPoint {
  double used_cores = 0;
  double set_point_cores = 0;
};

// Turns a series of totals into the rates over the last interval, and a history of CPU use.
class Model {
 public:
  static constexpr std::size_t kHistorySeconds = 600;

  // Ignores a sample that is no newer than the last.
  void add(const Sample& sample);

  const Status& status() const { return status_; }

  // One point a second, oldest first. Seconds without a sample are zero.
  const std::deque<CpuPoint>& history() const { return history_; }

  // Rates take two samples. Until then there are no rows.
  bool has_rates() const { return history_.size() > 1; }
  const Row& overall() const { return overall_; }
  const std::vector<Row>& rows(Tab tab) const { return rows_[tab]; }

 private:
  using Totals = std::map<Subject, Counters>;

  void derive_rows(const std::array<Totals, kTabCount>& totals, double seconds);

  Status status_;
  std::deque<CpuPoint> history_;
  Row overall_;
  std::array<Totals, kTabCount> totals_;
  std::array<std::vector<Row>, kTabCount> rows_;
};

}  // namespace spillway::top
