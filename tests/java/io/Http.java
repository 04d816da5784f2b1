import module java.base;
import module java.net.http;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;

/** The JDK's HTTP server and client, both on virtual threads, over loopback. */
public class Http {
    static final int REQUESTS = 20;

    static void shout(HttpExchange exchange, CountDownLatch together) throws IOException {
        try (exchange) {
            // No request is answered until all are being served.
            together.countDown();
            together.await();
            String body = new String(exchange.getRequestBody().readAllBytes()).toUpperCase(Locale.ROOT);
            exchange.getResponseHeaders().add("Virtual", String.valueOf(Thread.currentThread().isVirtual()));
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(body.getBytes());
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 100);
        CountDownLatch together = new CountDownLatch(REQUESTS);
        server.createContext("/shout", exchange -> shout(exchange, together));
        URI root = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor();
                HttpClient client = HttpClient.newBuilder().executor(executor).proxy(HttpClient.Builder.NO_PROXY)
                        .build()) {
            server.setExecutor(executor);
            server.start();
            List<Future<HttpResponse<String>>> responses = new ArrayList<>();
            for (int i = 0; i < REQUESTS; i++) {
                HttpRequest request = HttpRequest.newBuilder(root.resolve("/shout"))
                        .POST(HttpRequest.BodyPublishers.ofString("request " + i)).build();
                responses.add(executor.submit(() -> client.send(request, HttpResponse.BodyHandlers.ofString())));
            }
            for (Future<HttpResponse<String>> future : responses) {
                HttpResponse<String> response = future.get();
                Observe.show("response", response.statusCode(), response.headers().allValues("Virtual"),
                        response.body());
            }
            HttpRequest missing = HttpRequest.newBuilder(root.resolve("/missing")).build();
            Observe.show("missing", client.sendAsync(missing, HttpResponse.BodyHandlers.discarding()).get()
                    .statusCode());
        } finally {
            server.stop(0);
        }
    }
}
