#include "agent/analyzer/merge.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace spillway {
namespace {

auto labels_of(const FileDetail& file) { return std::tie(file.path, file.direction); }

auto labels_of(const ConnectionDetail& peer) {
  return std::tie(peer.role, peer.server_address, peer.server_port, peer.direction);
}

// The two come from different calls, so their errors are independent.
void merge_estimates(const Estimate& from, Estimate& into) {
  into.bytes += from.bytes;
  into.operations += from.operations;
  into.samples += from.samples;
  into.standard_error = std::hypot(into.standard_error, from.standard_error);
}

template <typename Row>
void merge_rows(const std::vector<Row>& from, std::vector<Row>& into) {
  for (const Row& row : from) {
    const auto same = std::ranges::find_if(
        into, [&](const Row& other) { return labels_of(other) == labels_of(row); });
    if (same == into.end()) {
      into.push_back(row);
      continue;
    }
    merge_estimates(row.estimate, same->estimate);
  }
}

}  // namespace

void merge(const ProgramSnapshot& from, ProgramSnapshot& into) {
  into.totals += from.totals;
  into.resources += from.resources;
  if (into.workload != from.workload) into.workload.clear();
  merge_rows(from.files, into.files);
  merge_rows(from.connections, into.connections);
}

}  // namespace spillway
