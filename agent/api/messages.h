#pragma once

#include "agent/loop/control.h"
#include "spillway/v1/agent.pb.h"

// The agent's own types as the API's messages.
namespace spillway {

void fill(const Snapshot& snapshot, v1::Status& out);
void fill(const Snapshot& snapshot, v1::Sample& out);
void fill(const Settings& settings, v1::Settings& out);
void fill(const PlanView& plan, v1::Plan& out);
void fill(const std::vector<KeptEvent>& events, v1::Events& out);

}  // namespace spillway
