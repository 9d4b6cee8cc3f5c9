#pragma once

namespace foveal {

/// Before a socket is bound: lets it take a port that was closed a moment ago, but not one that is listened on.
void allow_rebinding(int socket);

/// Cuts every connection that this process has accepted on `port`, which ends any read or write that waits on one.
/// Their owners still close them.
void cut_connections(int port);

}  // namespace foveal
