/// For a source that passes on values from outside the process.
extension Events {
  /// Events that are made anew for each subscription.
  package static func deferred(_ make: @escaping @Sendable () -> Events) -> Events {
    Events { sink, subscription in make().source.connect(sink, for: subscription) }
  }

  /// The same events, for a source that makes one call at a time. A subscription that is told to finish goes on until `lend`
  /// has let go of the object, so that values which are on their way still arrive. One that is cancelled takes none from that
  /// moment, so the source can tell which it has dropped.
  package func finishing(after lend: @escaping @Sendable (any AnyObject & Sendable) -> Void) -> Events {
    Events { sink, subscription in
      subscription.add(sourceStage: { [weak subscription] in
        guard subscription?.traits.contains(.finishing) == true else { return nil }
        return Latch.held { lend($0 as! Finally) }
      })
      source.connect(Sink { if !subscription.isCancelled { sink.call($0) } }, for: subscription)
    }
  }
}
