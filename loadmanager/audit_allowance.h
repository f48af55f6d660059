#pragma once

namespace spillway {

// What the audit trail cost in about a second.
struct AuditLoad {
  double cores = 0;
  double records_per_second = 0;
};

// The trail is served first, and the Load Manager sees it as a fixed cost. Once it takes most of
// the set-point by itself, this lowers every process's allowance of protected calls in proportion,
// and raises it again as far as `full_allowance`.
double next_audit_allowance(double allowance, double full_allowance, const AuditLoad& load,
                            double set_point_cores);

}  // namespace spillway
