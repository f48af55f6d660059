#pragma once

#include <fmt/core.h>

#include <atomic>
#include <chrono>

#include "agent/api/mailboxes.h"
#include "agent/api/messages.h"
#include "agent/system/text.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "spillway/v1/agent.grpc.pb.h"

namespace spillway {

// What the services share. Handlers are synchronous: a stream has a thread, which sleeps in Write
// for as long as its client does not read.
class Handlers {
 public:
  static constexpr int kMostStreams = 16;
  // How soon a quiet stream notices that its client has gone.
  static constexpr std::chrono::seconds kPatience{1};

  // Turns what `body` throws into the call's status.
  template <typename Body>
  static grpc::Status answer(const Body& body) {
    try {
      body();
      return grpc::Status::OK;
    } catch (const SettingsError& error) {
      return failure(grpc::INVALID_ARGUMENT, error);
    } catch (const std::exception& error) {
      return failure(grpc::UNAVAILABLE, error);
    }
  }

  template <typename Body>
  grpc::Status stream(const Body& body) {
    grpc::Status status(
        grpc::RESOURCE_EXHAUSTED,
        fmt::format("all {} streams are in use; close another client", kMostStreams));
    if (++streams_ <= kMostStreams) status = answer(body);
    --streams_;
    return status;
  }

  void stop() { stop_.request_stop(); }
  std::stop_token stopping() const { return stop_.get_token(); }

  // Returns early when stopping.
  void rest(std::chrono::milliseconds duration) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stopping(), duration, [] { return false; });
  }

 private:
  static grpc::Status failure(grpc::StatusCode code, const std::exception& error) {
    // The message travels as a header, of which clients accept 8 KiB after percent-encoding.
    constexpr std::size_t kLongest = 2000;
    return {code, repair_utf8(std::string_view(error.what()).substr(0, kLongest))};
  }

  std::atomic<int> streams_ = 0;
  std::stop_source stop_;
};

class AgentService final : public v1::Agent::Service {
 public:
  AgentService(Control& control, Handlers& handlers) : control_(control), handlers_(handlers) {}

  grpc::Status GetStatus(grpc::ServerContext*, const v1::GetStatusRequest*,
                         v1::Status* out) override {
    return Handlers::answer([&] {
      const std::shared_ptr<const Snapshot> snapshot = control_.latest();
      if (!snapshot) throw std::runtime_error("the agent is still starting; try again");
      fill(*snapshot, *out);
    });
  }

  grpc::Status GetSettings(grpc::ServerContext*, const v1::GetSettingsRequest*,
                           v1::Settings* out) override {
    return Handlers::answer([&] { fill(control_.settings(), *out); });
  }

  grpc::Status UpdateSettings(grpc::ServerContext*, const v1::UpdateSettingsRequest* request,
                              v1::Settings* out) override {
    return Handlers::answer([&] {
      std::vector<Override> changes;
      for (const auto& [key, value] : request->values()) changes.push_back({key, value, "set"});
      // A protobuf map has no order, and the same request should fail in the same way.
      std::ranges::sort(changes, {}, &Override::key);
      fill(control_.change(std::move(changes)), *out);
    });
  }

  grpc::Status GetPlan(grpc::ServerContext*, const v1::GetPlanRequest*, v1::Plan* out) override {
    return Handlers::answer([&] { fill(control_.plan(), *out); });
  }

  grpc::Status WatchSamples(grpc::ServerContext* context, const v1::WatchSamplesRequest*,
                            grpc::ServerWriter<v1::Sample>* writer) override {
    return handlers_.stream([&] {
      const auto mailbox = std::make_shared<SnapshotMailbox>();
      control_.watch_snapshots(mailbox);
      SnapshotMailbox::Mail mail{control_.latest()};
      double sent_seconds = -1;  // the latest may also arrive by mail
      v1::Sample sample;         // reused, with its allocations
      for (bool last = false; !context->IsCancelled();) {
        if (mail.content && mail.content->agent.wall_seconds > sent_seconds) {
          sent_seconds = mail.content->agent.wall_seconds;
          sample.Clear();
          fill(*std::exchange(mail.content, nullptr), sample);
          sample.set_missed(mail.missed);
          if (!writer->Write(sample)) return;
        }
        if (last) return;
        last = handlers_.stopping().stop_requested();
        mail = mailbox->take(handlers_.stopping(), Handlers::kPatience);
      }
    });
  }

  grpc::Status WatchEvents(grpc::ServerContext* context, const v1::WatchEventsRequest* request,
                           grpc::ServerWriter<v1::Events>* writer) override {
    // A message costs far more than an event, so events gather for this long.
    static constexpr std::chrono::milliseconds kBatchGap{100};
    return handlers_.stream([&] {
      const auto mailbox = std::make_shared<EventMailbox>();
      control_.watch_events(request->filter(), mailbox);
      writer->SendInitialMetadata();  // tells the client that the filter is in force
      v1::Events batch;
      for (bool last = false; !last && !context->IsCancelled();) {
        last = handlers_.stopping().stop_requested();
        const EventMailbox::Mail mail = mailbox->take(handlers_.stopping(), Handlers::kPatience);
        if (mail.content.empty() && mail.missed == 0) continue;
        batch.Clear();
        fill(mail.content, batch);
        batch.set_missed(mail.missed);
        if (!writer->Write(batch)) return;
        handlers_.rest(kBatchGap);
      }
    });
  }

  grpc::Status Challenge(grpc::ServerContext*, const v1::ChallengeRequest* request,
                         v1::ChallengeResponse* out) override {
    std::optional<v1::ChallengeResponse> response;
    grpc::Status status = Handlers::answer([&] {
      try {
        response = control_.challenge(*request);
      } catch (const std::invalid_argument& error) {
        throw SettingsError(error.what());
      }
    });
    if (!status.ok()) return status;
    if (!response) {
      return {grpc::FAILED_PRECONDITION, "it keeps no audit trail; run it with --audit"};
    }
    *out = std::move(*response);
    return status;
  }

 private:
  Control& control_;
  Handlers& handlers_;
};

// gRPC's built-in health service must be told of each change, and brings polling threads of its
// own. This one asks the loop on demand.
class HealthService final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  HealthService(Control& control, Handlers& handlers) : control_(control), handlers_(handlers) {}

  grpc::Status Check(grpc::ServerContext*, const Request* request, Response* out) override {
    out->set_status(health_of(request->service()));
    if (out->status() != Response::SERVICE_UNKNOWN) return grpc::Status::OK;
    return {grpc::NOT_FOUND, "no such service; ask for spillway.v1.Agent"};
  }

  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) override {
    return handlers_.stream([&] {
      Response told;
      for (bool last = false; !last && !context->IsCancelled();
           handlers_.rest(Handlers::kPatience)) {
        last = handlers_.stopping().stop_requested();
        const Response::ServingStatus health = health_of(request->service());
        if (health == told.status()) continue;
        told.set_status(health);
        if (!writer->Write(told)) return;
      }
    });
  }

 private:
  Response::ServingStatus health_of(const std::string& service) {
    if (!service.empty() && service != v1::Agent::service_full_name()) {
      return Response::SERVICE_UNKNOWN;
    }
    const bool serving = control_.is_alive() && !handlers_.stopping().stop_requested();
    return serving ? Response::SERVING : Response::NOT_SERVING;
  }

  Control& control_;
  Handlers& handlers_;
};

}  // namespace spillway
