#pragma once

#include <spillway/v1/audit.pb.h>

#include <optional>

#include "audit/key_file.h"

// The challenger's side. The agent's is TrailWriter::answer.
namespace spillway::audit {

// With a fresh nonce.
v1::ChallengeRequest make_challenge(const std::optional<v1::AuditHead>& remembered);

// Returns the head to remember. Throws TrailError if the response is not this key's answer to this
// request, or shows that the trail was truncated or rolled back.
v1::AuditHead check_answer(const v1::ChallengeRequest& request,
                           const v1::ChallengeResponse& response, const PublicKey& key);

}  // namespace spillway::audit
