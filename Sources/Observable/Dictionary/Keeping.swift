// For a dictionary or a box that something else keeps up to date. What is taken from one of these faces keeps that
// keeper alive as it does the source, and a subscription keeps neither.

extension ReadOnlyDictionary {
  package func keeping(_ keeper: any AnyObject & Sendable) -> ReadOnlyDictionary {
    ReadOnlyDictionary(base, keeper: keeper)
  }
}

extension ReadOnlyValue {
  @usableFromInline
  package func keeping(_ keeper: (any AnyObject & Sendable)?) -> ReadOnlyValue {
    guard let keeper else { return self }
    return ReadOnlyValue(
      node, stores: Stores([stores, keeper]), backend: backend, ownEvents: ownEvents?.keeping(keeper))
  }
}

extension Events {
  @usableFromInline
  func keeping(_ keeper: (any AnyObject & Sendable)?) -> Events {
    guard let keeper else { return self }
    return Events { sink, subscription in
      source.connect(sink, for: subscription)
      extendLifetime(keeper)
    }
  }
}
