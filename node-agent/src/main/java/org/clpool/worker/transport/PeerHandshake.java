package org.clpool.worker.transport;

import com.google.protobuf.ByteString;
import java.io.IOException;
import org.clpool.proto.Frames;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Macs;
import org.clpool.proto.Peer;
import org.clpool.proto.PeerChoice;
import org.clpool.proto.PeerOffer;
import org.clpool.proto.PeerProof;
import org.clpool.proto.Preamble;
import org.clpool.proto.Service;

/** Both ends of the start of peer.proto. Each returns once the other end is proven. */
final class PeerHandshake {
  private static final int NONCE_BYTES = 16;

  private PeerHandshake() {}

  static ByteString randomBytes(int count) {
    return ByteString.copyFrom(Macs.random(count));
  }

  static void call(Connection link, Peer peer, boolean encrypt) throws IOException {

    link.send(
        Greeting.newBuilder()
            .setVersion(Frames.VERSION)
            .setService(Service.SERVICE_AGENT)
            .setPreamble(
                Preamble.newBuilder()
                    .setKind(Preamble.Kind.KIND_PEER)
                    .setSessionId(peer.getSessionId()))
            .build());
    GreetingReply reply = link.receive(GreetingReply.parser());
    if (reply.hasRefusal()) {
      throw new IOException(reply.getRefusal().getMessage());
    }
    PeerOffer offer = link.receive(PeerOffer.parser());
    PeerChoice choice =
        PeerChoice.newBuilder()
            .setNonce(randomBytes(NONCE_BYTES))
            .setTls(offer.getWantsTls() || (encrypt && !link.isLocal()))
            .build();
    link.send(choice);
    if (choice.getTls()) {
      link.startTls(SessionTls.client(peer.getFingerprint().toByteArray()));
    }
    link.send(proof(peer.getSecret(), "caller", offer, choice));
    expect(link, proof(peer.getSecret(), "called", offer, choice));
  }

  static void answer(Connection link, ByteString secret, SessionTls tls, boolean encrypt)
      throws IOException {

    PeerOffer offer =
        PeerOffer.newBuilder()
            .setNonce(randomBytes(NONCE_BYTES))
            .setWantsTls(encrypt && !link.isLocal())
            .build();
    link.send(offer);
    PeerChoice choice = link.receive(PeerChoice.parser());
    if (choice.getTls()) {
      link.startTls(tls.server());
    } else if (offer.getWantsTls()) {
      throw new IOException("the other worker declined TLS");
    }
    expect(link, proof(secret, "caller", offer, choice));
    link.send(proof(secret, "called", offer, choice));
  }

  private static void expect(Connection link, PeerProof expected) throws IOException {
    byte[] given = link.receive(PeerProof.parser()).getMac().toByteArray();
    if (!Macs.equal(expected.getMac().toByteArray(), given)) {
      throw new IOException("the other worker does not know the session's secret");
    }
  }

  private static PeerProof proof(
      ByteString secret, String role, PeerOffer offer, PeerChoice choice) {
    byte[] mac = Macs.mac(secret.toByteArray(), role, offer.toByteArray(), choice.toByteArray());
    return PeerProof.newBuilder().setMac(ByteString.copyFrom(mac)).build();
  }
}
