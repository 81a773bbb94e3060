/// Subscribing to patterns. A send calls these subscribers after its key's own, in the order of subscribing, and before those
/// of every key. They create no ``demand``.
extension KeyedEmitter where Key == String {
  /// The values of the keys that match the pattern.
  ///
  /// - Complexity: A send takes no longer for the patterns that it does not match.
  public func events(matching pattern: TopicPattern) -> Events<(key: String, value: Value)> {
    events(matching: CollectionOfOne(pattern))
  }

  /// The values of the keys that match any of the patterns, each value once.
  public func events(matching patterns: some Sequence<TopicPattern>) -> Events<(key: String, value: Value)> {
    let patterns = Set(patterns)
    return Events { [self] sink, subscription in
      prepare(for: subscription).connect(sink, for: subscription, keeping: nil)(patterns)
    }
  }

  /// The same, for a set of patterns that changes. One that stays in the set misses nothing.
  ///
  /// The subscription ends with the emitter. An empty set does not end it, nor does the release of the set's box.
  public func events(matching patterns: ReadOnlyValue<Set<TopicPattern>>) -> Events<(key: String, value: Value)> {
    Events { [self] sink, subscription in
      let following = Following()
      following.follow(patterns, prepare(for: subscription).connect(sink, for: subscription, keeping: following))
    }
  }
}

extension KeyedEmitter {
  /// The values of a set of keys that changes, in one subscription and so in one order. A key that stays in the set misses
  /// nothing, unless it is given to ``finish(key:)``.
  ///
  /// The subscription ends with the emitter. An empty set does not end it, nor does the release of the set's box.
  public func events(keys: ReadOnlyValue<Set<Key>>) -> Events<(key: Key, value: Value)> {
    Events { [self] sink, subscription in
      let (following, link, sink) = (Following(), ChangingKeys<Key>(), Unchecked(sink))
      prepare(for: subscription).anchor(subscription, keeping: following)
      subscription.add(link: link)
      following.follow(keys) { [weak self] keys in
        guard let self else { return }
        link.replace(with: keys) { key in
          subscription.makeRegistration(Sink { sink.value.call((key, $0)) }, in: subscribers.table, at: .exact(key))
        }
      }
    }
  }

  private func prepare(for subscription: Subscription) -> IndirectSubscribers<(key: Key, value: Value)> {
    subscribers.list(subscription)
    // A send looks further only once that table has been used.
    if !subscribers.everyKey.wasEverUsed { subscribers.everyKey.add(Entry { _ in }).registration?.cancel() }
    return indirect
  }
}
