#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "agent/audit/scribe.h"
#include "agent/system/descriptor.h"
#include "config/settings.h"
#include "filter/audit_ring.h"

namespace spillway {

// Moves protected calls from the gate's ring to the trail. It has a thread of its own, so that a
// slow disk does not hold up the loop, and ordinary calls do not hold up protected ones.
class AuditRecorder {
 public:
  // Opens the trail. Throws audit::TrailError.
  AuditRecorder(const AuditSettings& settings, v1::AuditStart start, AuditRing& ring);
  AuditRecorder(const AuditRecorder&) = delete;
  AuditRecorder& operator=(const AuditRecorder&) = delete;
  ~AuditRecorder();

  void start();

  // Writes all that is left, and a stop record. False, with the cause logged, if it could not.
  bool finish();

  // These are for any thread.
  void set_set_point(double cores) { set_point_cores_ = cores; }
  AuditCounts counts() const;
  v1::ChallengeResponse answer(const v1::ChallengeRequest& request) const {
    return writer_.answer(request);
  }

 private:
  void run();
  bool read_calls();
  void take_gaps();
  void share_counts(double allowance, double cpu_seconds);

  const double full_allowance_;
  AuditRing& ring_;
  audit::TrailWriter writer_;
  AuditScribe scribe_{writer_};
  std::atomic<double> set_point_cores_ = 0;
  bool finished_ = false;

  mutable std::mutex mutex_;
  AuditCounts shared_counts_;

  Descriptor stop_;  // an eventfd
  std::thread thread_;
};

}  // namespace spillway
