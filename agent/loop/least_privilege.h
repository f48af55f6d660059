#pragma once

#include <string>
#include <vector>

#include "agent/loop/subject.h"
#include "agent/system/capabilities.h"
#include "config/settings.h"

namespace spillway {

// The files that the agent will use and that the settings do not name.
struct LaterFiles {
  std::vector<std::string> read;
  std::vector<std::string> written;
};

// What the agent still needs once the probe is attached. docs/privileges.md gives the reasons.
Capabilities capabilities_in_use(const Settings& settings, const ScopeRequest& scope,
                                 const std::string& api_address, LaterFiles files);

}  // namespace spillway
