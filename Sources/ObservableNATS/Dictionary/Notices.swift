#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// What a connection overhears about buckets, for all of its dictionaries. A watch is told none of it.
  ///
  /// JetStream announces most events of a stream. But it does not announce a purge, and version 2.9.10 may drop its word of
  /// a deletion. The request for either can be heard, though perhaps before it is carried out. Its end shows in the audit,
  /// which repeats every call that anyone makes to JetStream, and so is heard only for a while after such a request. Either
  /// the call ends before that begins, and the request was notice enough, or the audit tells of it.
  final class Notices: Sendable {
    private static let advisories: String = "$JS.EVENT.ADVISORY.STREAM.*.*"
    /// A stream's name follows each.
    private static let removals: [String] = ["$JS.API.STREAM.PURGE.", "$JS.API.STREAM.DELETE."]
    /// The same, for a single entry. Few buckets allow that, so only those need the permission to hear it.
    private static let deletion: String = "$JS.API.STREAM.MSG.DELETE."
    private static let audit: String = "$JS.EVENT.ADVISORY.API"

    private struct AuditedCall: Decodable { let subject: String }

    /// By stream: it may have lost entries, or its watches may have.
    let losses: KeyedEmitter<String, Void> = KeyedEmitter()
    /// By stream: its status may have changed.
    let changes: KeyedEmitter<String, Void> = KeyedEmitter()
    private let requests: Requests
    private let timeout: Duration
    private let state: Mutex<(dictionaryCount: Int, auditEnd: DispatchTime?)> = Mutex((0, nil))

    var dictionaryCount: Int { state.withLock { $0.dictionaryCount } }
    /// Whether this server has refused to let it hear.
    var isDeaf: Bool { requests.wasRefusedOverhearing }

    init(requests: Requests, timeout: Duration) { (self.requests, self.timeout) = (requests, timeout) }

    func join() { state.withLock { $0.dictionaryCount += 1 } }

    func leave() {
      state.withLock {
        $0.dictionaryCount -= 1
        guard $0.dictionaryCount == 0 else { return }
        for subject in [Self.advisories] + (Self.removals + [Self.deletion]).map({ $0 + "*" }) {
          requests.stopListening(to: subject)
        }
      }
    }

    /// It lasts until the server is lost. Requests that are made after it reach the server after it.
    func listen() {
      requests.overhear(Self.advisories) { [weak self] in
        let words = $0.message.subject.split(separator: ".").suffix(2).map(String.init)
        guard let self, words.count == 2 else { return }
        // A leader is elected when a server is lost, and that one may have fed a watch.
        (["DELETED", "LEADER_ELECTED"].contains(words[0]) ? losses : changes).send(key: words[1])
      }
      for removal in Self.removals { listen(to: removal) }
    }

    func listenToDeletions() { listen(to: Self.deletion) }

    private func listen(to removal: String) {
      requests.overhear(removal + "*") { [weak self] in
        guard let self, let stream = Self.stream(hitBy: $0.message.subject), losses.observerCount(key: stream) > 0
        else { return }
        beginAudit()
        losses.send(key: stream)
      }
    }

    private static func stream(hitBy subject: String) -> String? {
      (removals + [deletion]).first(where: subject.hasPrefix).map { String(subject.dropFirst($0.count)) }
    }

    private func beginAudit() {
      state.withLock {
        if $0.auditEnd == nil { endAudit(at: .now() + timeout) }
        $0.auditEnd = .now() + timeout
        requests.overhear(Self.audit) { [losses] in
          let call = try? JSONDecoder().decode(AuditedCall.self, from: $0.message.payload)
          if let stream = call.flatMap({ Self.stream(hitBy: $0.subject) }) { losses.send(key: stream) }
        }
      }
    }

    private func endAudit(at time: DispatchTime) {
      DispatchQueue.global().asyncAfter(deadline: time) { [weak self] in
        guard let self else { return }
        state.withLock {
          if let end = $0.auditEnd, end > .now() { return endAudit(at: end) }
          $0.auditEnd = nil
          requests.stopListening(to: Self.audit)
        }
      }
    }
  }
#endif
