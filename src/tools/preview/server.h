#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace foveal::tools::preview {

struct Request {
  const std::string& path;
  const std::multimap<std::string, std::string>& parameters;

  /// Empty where there is none.
  std::string_view parameter(const std::string& name) const;
};

struct Reply {
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  int status = 200;
};

/// An HTTP server for GET requests, whose threads all sleep between them.
class Server {
 public:
  /// Called on several threads at once. A usage error that it throws becomes status 400, any other 500.
  using Handler = std::function<Reply(const Request&)>;

  /// Listens at once, and asks every visitor to come again until it has a handler. See PreviewPort for `address`.
  explicit Server(std::string_view address);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Cuts every connection, and waits for the calls of the handler that are in progress.
  ~Server();

  /// Once only.
  void serve(Handler handler);

  std::string url() const;
  bool loopback() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A whole number from 0 to `largest`, or a usage error that calls it `what`.
int64_t parse_number(std::string_view text, int64_t largest, std::string_view what);

}  // namespace foveal::tools::preview
