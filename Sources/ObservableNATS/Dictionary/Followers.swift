#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// The followers of one connection, and what they share.
  final class Followers: SessionPart {
    /// What one of them needs.
    struct Shared: Sendable {
      let options: NATSOptions
      let requests: Requests
      let reporter: Reporter
      let budget: Budget
      let notices: Notices
      let scans: ScanLimiter = ScanLimiter()
      /// It runs none of the client's code.
      let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.followers")
    }

    /// Keeps one follower going.
    final class Lease: Sendable {
      let follower: Follower
      private let followers: Followers

      fileprivate init(_ follower: Follower, of followers: Followers) {
        (self.follower, self.followers) = (follower, followers)
      }

      deinit {
        follower.copy.end()
        followers.shared.queue.async { [follower, followers] in
          follower.stop()
          followers.all.withLock { $0[ObjectIdentifier(follower)] = nil }
        }
      }
    }

    private let shared: Shared
    private let all: Mutex<[ObjectIdentifier: Follower]> = Mutex([:])

    init(options: NATSOptions, requests: Requests, reporter: Reporter, budget: Budget) {
      let notices = Notices(requests: requests, timeout: options.timeout)
      shared = Shared(options: options, requests: requests, reporter: reporter, budget: budget, notices: notices)
    }

    private var present: [Follower] { all.withLock { Array($0.values) } }

    func add(_ bucket: Bucket, contents: LocalCopy.Contents) -> Lease {
      let follower = Follower(bucket, copy: LocalCopy(contents, budget: shared.budget), shared: shared)
      all.withLock { $0[ObjectIdentifier(follower)] = follower }
      return Lease(follower, of: self)
    }

    var pendingWork: PendingWork { PendingWork(present.map(\.copy.pendingWork)) }

    func prepareToClose(completion: @escaping @Sendable () -> Void) {
      shared.queue.async { [self] in
        for follower in present { follower.stop() }
        completion()
      }
    }

    func end() { for follower in present { follower.copy.end() } }
  }
#endif
